"""Run the date rules over a text, resolve their overlaps and join ranges."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from .chinese import CHINESE
from .english import ENGLISH
from .periods import IMPOSSIBLE, Period, Yearly, earliest, latest
from .readers import ParsedDate
from .rules import Language, Rule, regex

# One character for one, so that offsets hold for the original text.
_FOLD = str.maketrans(
    "０１２３４５６７８９／－．～’\t\u00a0\u3000週禮個這後號兩幾過來節國慶聖誕勞動婦兒雙萬億"
    "線說證聲聰發當現從隨減馬網會樣腳資團頭條黃輕養習農陰曆歷懷氣歲邊圍誌報層進臺續將齡廣場樹餅標獎",
    "0123456789/-.~'   周礼个这后号两几过来节国庆圣诞劳动妇儿双万亿"
    "线说证声聪发当现从随减马网会样脚资团头条黄轻养习农阴历历怀气岁边围志报层进台续将龄广场树饼标奖",
)
_CONTEXT = 64  # how far back to look for the words before a match
_HABIT = regex(r"(?:\b(?:every|each) |每个?|每逢|每到)\Z")
_OPENER = regex(r"(?:\bfrom (?:the )?|\b(?P<between>between) (?:the )?|从 ?)\Z")
_LINK = regex(r" (?:to|through|until|till|(?P<and>and)) (?:the )?| ?[到至~–—-] ?")
LOOKING_BACK = timedelta(days=60)


@dataclass(frozen=True, slots=True)
class DateMention:
    """A time range of whole days that a text mentions."""

    span: tuple[int, int]  # offsets in the text
    start: datetime  # aware, in now's zone
    end: datetime  # exclusive
    relative: bool  # the meaning depends on when it was said: "yesterday", "上个月"
    yearless: bool  # "3月5日", "in May": start and end are the latest occurrence that began on or before now
    _yearly: Yearly | None = field(default=None, repr=False, compare=False)

    def in_year(self, year: int) -> tuple[datetime, datetime] | None:
        """The same time range, beginning in `year`. None if that year lacks it or the mention is not yearless."""
        with suppress(*IMPOSSIBLE):
            if self._yearly:
                return self._yearly(year).in_zone(self.start.tzinfo)
        return None


class _Found(NamedTuple):
    start: int
    end: int
    reading: ParsedDate
    sure: bool  # false for a bare "May" or "2022", which only a range can confirm
    is_range: bool = False  # a range has two ends and takes no third


def find_dates(text: str, now: datetime) -> list[DateMention]:
    """The dates in `text`, in order and without overlaps. Days are those of `now`'s zone."""
    text, today = text.translate(_FOLD), now.date()
    found: list[_Found] = []
    for item in _read(text, today):
        if found and (joined := _join(text, found[-1], item, today)):
            found[-1] = joined
        else:
            found.append(item)
    return [_mention(item, now) for item in found if item.sure]


def _mention(found: _Found, now: datetime) -> DateMention:
    reading = found.reading
    start, end = reading.period.in_zone(now.tzinfo)
    return DateMention((found.start, found.end), start, end, reading.relative, bool(reading.yearly), reading.yearly)


def _before(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str] | None:
    return pattern.search(text, max(0, position - _CONTEXT), position)


def _matches(text: str) -> list[tuple[re.Match[str], Rule, Language]]:
    """Rule matches in text order, keeping the longest wherever they overlap."""
    lowered = text.lower()
    candidates = [
        (match, rule, language)
        for language in (ENGLISH, CHINESE)
        if language.cue.search(lowered)
        for rule in language.rules
        for match in rule.pattern.finditer(text)
        if not (rule.unless and _before(rule.unless, text, match.start()))
    ]
    kept, taken = [], set[int]()
    for candidate in sorted(candidates, key=lambda each: (-len(each[0][0]), each[0].start())):
        if taken.isdisjoint(offsets := range(*candidate[0].span())):
            taken.update(offsets)
            kept.append(candidate)
    return sorted(kept, key=lambda each: each[0].start())


def _read(text: str, today: date) -> Iterator[_Found]:
    # Overlaps are settled first, so that the impossible "2月30日" does not fall back to "2月".
    for match, rule, language in _matches(text):
        if not _before(_HABIT, text, match.start()):
            sure = not rule.needs or bool(_before(rule.needs, text, match.start()))
            with suppress(*IMPOSSIBLE):
                yield _Found(*match.span(), language.read(rule, match, today), sure)


def _join(text: str, first: _Found, last: _Found, today: date) -> _Found | None:
    """The range from `first` to `last`, if the words around them make one."""
    link = _LINK.fullmatch(text, first.end, last.start)
    if not link or first.is_range:
        return None
    opener = _before(_OPENER, text, first.start)
    if link["and"] and not (opener and opener["between"]):
        return None
    # With no opener, a bare name or number needs a calendar date beside it: not "sent it yesterday to May".
    dated = [end.sure and not end.reading.relative for end in (first, last)]
    if opener or (first.sure and last.sure) or any(dated):
        with suppress(*IMPOSSIBLE):
            start = opener.start() if opener else first.start
            return _Found(start, last.end, _range(first.reading, last.reading, today), sure=True, is_range=True)
    return None


def _range(first: ParsedDate, last: ParsedDate, today: date) -> ParsedDate:
    """An end that has no year takes it from the other: "March to May 2023", "去年12月到2月"."""

    def starting(period: Period) -> Period:
        return period.through(earliest(last.yearly, period.start) if last.yearly else last.period)

    if (opening := first.yearly) and last.yearly:

        def yearly(year: int) -> Period:
            return starting(opening(year))

        return ParsedDate(latest(yearly, today), relative=False, yearly=yearly)
    period = latest(opening, last.period.start) if opening else first.period
    return ParsedDate(starting(period), first.relative or last.relative)


def last_moment(text: str, said_at: datetime, looking_back: timedelta = LOOKING_BACK) -> datetime | None:
    """When the text's latest date ends. A date with no year is its first occurrence after `said_at - looking_back`."""
    mentions = find_dates(text, said_at)
    named = [mention for mention in mentions if not mention.relative] or mentions
    with_year = [mention.start for mention in named if not mention.yearless]
    earliest = min(with_year, default=said_at - looking_back)
    return max((_end(mention, earliest) for mention in named), default=None)


def _end(mention: DateMention, earliest: datetime) -> datetime:
    ranges = (mention.in_year(year) for year in (earliest.year, earliest.year + 1))
    return next((each[1] for each in ranges if each and each[1] > earliest), mention.end)
