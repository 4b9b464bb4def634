"""English dates, and the all-digit ones that every language shares."""

import re
from functools import partial

from .periods import DAY, MONTH, QUARTER, WEEK, YEAR
from .readers import FEW, calendar, counted, nearest_weekday, shifted, window
from .rules import FULL_YEAR, Language, Rule, any_of, groups, numbered

_ONES = numbered("one, two, three, four, five, six, seven, eight, nine")
_TEENS = numbered("ten, eleven, twelve, thirteen, fourteen, fifteen, sixteen, seventeen, eighteen, nineteen", 10)
_TENS = numbered("twenty, thirty, forty, fifty, sixty, seventy, eighty, ninety", 20, 10)
_NUMBERS = _ONES | _TEENS | _TENS
_SHIFTS = numbered("last|this past, this, next|this coming", -1)
_WORDS = {
    "month": numbered(
        "january|jan, february|feb, march|mar, april|apr, may, june|jun, july|jul, august|aug, "
        "september|sept|sep, october|oct, november|nov, december|dec"
    ),
    "weekday": numbered("monday, tuesday, wednesday, thursday, friday, saturday, sunday"),
    "season": numbered("spring, summer, autumn|fall, winter", 3, 3),
    # A holiday's value is month * 100 + day.
    "holiday": {"new year's day": 101, "valentine's day": 214, "halloween": 1031}
    | numbered("christmas eve, christmas|christmas day, boxing day", 1224)
    | {"new year's eve": 1231},
    "part": numbered("early|beginning of|start of, mid|middle of, late|end of"),
    "week": numbered("first, second, third, fourth") | {"last": -1, "final": -1},
    "quarter": numbered("first|1st, second|2nd, third|3rd, fourth|4th|last"),
    "half": numbered("first|1st, second|2nd|latter"),
    "unit": {"day": DAY, "week": WEEK, "month": MONTH, "quarter": QUARTER, "year": YEAR},
    "count": numbered("a|an, a couple of|a couple|couple of|couple") | dict.fromkeys(("a few", "few", "several"), FEW),
    "direction": {"ago": -1, "past": -1, "last": -1, "from now": 1, "from today": 1, "next": 1, "coming": 1},
    "weekend": {"weekend": 1},
    "which": _SHIFTS,
    "year_shift": _SHIFTS,
    "shift": _SHIFTS,
}
_G = groups(_WORDS)
_DAY_SHIFTS = {
    "day before yesterday": -2,
    "yesterday|(?<!the )(?<!my )(?<!our )last night(?! of\\b)": -1,
    "today|tonight|this (?:morning|afternoon|evening)": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
}

_START = r"\b(?<![$€£¥#/])(?<!\d[.,:])"
_NO_AMOUNT = (
    r"\b(?![.,:/]\d|%| (?:percent|dollars|euros|pounds|usd|ms|px|[kmg]b|km|times|people|(?:second|minute|hour|day"
    r"|year|mile|step|word|line|row|byte|bit|token|character|user|request|item|file|page|piece|case)s)\b)"
)
# In lower case these are verbs, unless a number or the end of the clause follows.
_MONTH = rf"(?!(?-i:may|march|mar)(?: [a-z]|')){_G['month']}\b"
_FIRST_DAY, _LAST_DAY = (rf"(?P<{name}>\d\d?)(?:st|nd|rd|th)?" for name in ("day", "to_day"))
# The second number may belong to another month or to a time: "May 30 to 2 June", "May 30 - 2 pm".
_TO_DAY = rf"{_LAST_DAY}\b(?! (?:[ap]m|(?:of )?(?:{any_of(_WORDS['month'])}))\b)"
_TO = "(?: ?[-–] ?| to | through )"
_YEAR = rf"(?:(?P<year>{FULL_YEAR}){_NO_AMOUNT}|{_G['year_shift']} year\b)"
_OF_YEAR = rf"(?:\.?,? (?:of )?{_YEAR})"
_WHICH = rf"(?:{_G['which']} )"
_PART = rf"{_G['part']}[ -]"
_NUMBER = rf"\d{{1,3}}|(?:{any_of(_TENS)})[ -](?:{any_of(_ONES)})|{any_of(_NUMBERS)}"
_COUNT = rf"(?P<count>{_NUMBER}|{any_of(_WORDS['count'])})"
_UNITS = rf"{_COUNT}(?:(?:[-–]| to | or )(?P<to_count>{_NUMBER}))? {_G['unit']}s?\b"
_SPAN = "(?P<unit>week|month|quarter|year)"
_NO_OF = r"\b(?! of\b)"  # "last week of term"
_NO_IDIOM = r"\b(?!'s (?:world|society|age|youth|kids|economy|standards|[a-z]{1,12}[ -][a-z]{1,12} world)\b)"

_PREPOSITION = r"\b(?:in|since|during|until|till|by|before|after|throughout|as of|year) "
_POSSESSIVE = r"\b(?:my|your|his|its|our|their) "  # "my last week there" is not last week
_DETERMINER = rf"{_POSSESSIVE}|\b(?:the|very) "
_LONGER_COUNT = r"\b(?:half|hundred|thousand|(?:hundred|thousand|years?|months?) and) "
# "Built it in 3 days" and "first time in 2 years" are durations.
_DONE = (
    r"\b(?:(?!scheduled|expected|planned)[a-z]{2,12}[^e\W]ed|built|wrote|ran|made|did|done|lost|won|ha(?:ve|s|d)n't"
    r"|times?|once|twice) (?:(?!will |to )\w{1,15} ){0,3}"
)


def _number(word: str) -> int:
    return int(word) if word.isdigit() else sum(_NUMBERS[part] for part in re.split("[ -]", word))


_RULES = (
    *(
        Rule(
            rf"{_START}(?<![a-z]-)(?P<year>{FULL_YEAR}){rest}(?![./-]?\d|(?!T\d)\w)",
            calendar,
            unless=r"\b(?:version|release|build) |版本号? ?|==",
        )
        for rest in (r"([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)", r"[-/](?P<month>\d\d)")
    ),
    Rule(rf"{_START}{_FIRST_DAY} (?:of )?{_MONTH}{_OF_YEAR}?", calendar),
    Rule(rf"{_START}{_FIRST_DAY}{_TO}{_LAST_DAY} (?:of )?{_MONTH}{_OF_YEAR}?", calendar, unless=rf"\b{_G['month']} "),
    Rule(rf"\bbetween {_FIRST_DAY} and {_LAST_DAY} (?:of )?{_MONTH}{_OF_YEAR}?", calendar),
    Rule(rf"\bbetween {_MONTH} {_FIRST_DAY} and {_TO_DAY}{_OF_YEAR}?", calendar),
    Rule(rf"\b{_MONTH}\.? (?:the )?{_FIRST_DAY}(?:{_TO}{_TO_DAY})?{_NO_AMOUNT}{_OF_YEAR}?", calendar),
    Rule(rf"\b(?:{_PART})?{_MONTH}{_OF_YEAR}", calendar),
    Rule(rf"\b{_PART}{_WHICH}?{_MONTH}", calendar),
    Rule(rf"\b{_G['week']} week (?:of|in) {_MONTH}{_OF_YEAR}?", calendar),
    Rule(rf"\b{_WHICH}{_MONTH}(?! \d)", calendar, unless=_DETERMINER),
    Rule(rf"\b{_MONTH}(?!'s)", calendar, needs=_PREPOSITION),
    Rule(rf"{_START}(?P<year>(?:19|20)\d\d){_NO_AMOUNT}(?!-\d\d?\b|[元块个人])", calendar, needs=_PREPOSITION),
    Rule(rf"\b{_PART}{_YEAR}", calendar),
    Rule(rf"\b{_G['season']}{_OF_YEAR}", calendar),
    Rule(rf"\b{_WHICH}{_G['season']}{_NO_OF}", calendar, unless=_DETERMINER),
    Rule(rf"\b{_WHICH}?{_G['holiday']}\b{_OF_YEAR}?", calendar),
    Rule(rf"\b(?:Q(?P<quarter>[1-4])|H(?P<half>[12])){_OF_YEAR}", calendar),
    Rule(rf"{_START}(?P<year>{FULL_YEAR})[ -]?(?:Q(?P<quarter>[1-4])|H(?P<half>[12]))\b", calendar),
    Rule(r"\bQ(?P<quarter>[1-4])\b", calendar, needs=_PREPOSITION),
    Rule(rf"\b(?:{_G['quarter']} quarter|{_G['half']} half){_OF_YEAR}", calendar),
    *(
        Rule(rf"\b(?:{words}){_NO_IDIOM}", partial(shifted, unit=DAY, shift=shift))
        for words, shift in _DAY_SHIFTS.items()
    ),
    Rule(rf"\b{_G['shift']} {_SPAN}{_NO_OF}", shifted, unless=_DETERMINER),
    Rule(rf"\b{_PART}(?:{_G['shift']}|the) (?P<unit>month|year){_NO_OF}", shifted),
    Rule(rf"\b{_G['shift']} {_G['weekend']}{_NO_OF}", partial(shifted, unit=WEEK), unless=_DETERMINER),
    Rule(rf"\b{_G['weekday']},? (?:of )?{_G['shift']} (?P<unit>week)\b", shifted),
    Rule(rf"\b{_G['shift']} (?P<unit>week),? on {_G['weekday']}\b", shifted, unless=_DETERMINER),
    Rule(rf"\b{_WHICH}{_G['weekday']}{_NO_OF}", nearest_weekday, unless=_DETERMINER),
    Rule(rf"{_START}{_UNITS} (?P<direction>ago|from now|from today)\b", counted, unless=_LONGER_COUNT),
    Rule(r"\bhalf a year ago\b", partial(counted, unit=MONTH, direction=-1, count=6)),
    Rule(rf"\bin {_UNITS}(?! (?:of|ago|from)\b)", partial(counted, direction=1), unless=_DONE),
    Rule(rf"\b(?P<direction>past|last|next|coming) {_COUNT} {_G['unit']}s{_NO_OF}", window, unless=_POSSESSIVE),
    Rule(rf"\b(?:the past|(?:in|over|during|within|for) the last) {_SPAN}{_NO_OF}", partial(window, direction=-1)),
)
_CUE = re.compile(
    rf"{FULL_YEAR}|q[1-4]|day|week|month|quarter|year|night|tomorrow|this |last |next |christmas|halloween"
    rf"|\b(?:{any_of(_WORDS['month'])})\b"
)

ENGLISH = Language(_CUE, _RULES, _WORDS, _number)
