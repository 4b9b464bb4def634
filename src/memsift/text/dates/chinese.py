"""Chinese dates. Text arrives folded to Simplified.

Chinese has no spaces, so lookarounds name the neighbours that make a date word part of other words: 以前天天, 下周期.
"""

import re
from functools import partial

from .periods import DAY, MONTH, QUARTER, WEEK, YEAR
from .readers import FEW, calendar, counted, shifted, window
from .rules import FULL_YEAR, Language, Rule, groups, numbered

_DIGITS = numbered("〇|零, 一, 二|两, 三, 四, 五, 六, 七, 八, 九", 0)
_WORDS = {
    "year_shift": numbered("大前年, 前年, 去年, 今年, 明年, 后年", -3),
    "shift": numbered("上上, 上, 这|本, 下, 下下", -2),
    "weekday": numbered("一, 二, 三, 四, 五, 六, 日|天"),
    "season": numbered("春天|春季, 夏天|夏季, 秋天|秋季, 冬天|冬季", 3, 3),
    # A holiday's value is month * 100 + day.
    "holiday": {"元旦": 101, "情人节": 214, "妇女节": 308, "五一": 501, "劳动节": 501, "五一劳动节": 501, "儿童节": 601}
    | {"国庆": 1001, "国庆节": 1001, "双十一": 1111, "平安夜": 1224, "圣诞": 1225, "圣诞节": 1225},
    "part": numbered("初|上旬, 中|中旬, 底|末|下旬"),
    "half": numbered("上半年, 下半年"),
    "unit": {"天": DAY, "周": WEEK, "星期": WEEK, "礼拜": WEEK, "月": MONTH, "季度": QUARTER, "年": YEAR},
    "count": {"几": FEW},
    "direction": dict.fromkeys(("前", "最近", "近", "过去"), -1) | dict.fromkeys(("后", "未来", "接下来"), 1),
    "weekend": {"末": 1},
}
_G = groups(_WORDS)

_NUMERALS = "".join(_DIGITS)
_START = rf"(?<![\d{_NUMERALS}十百千万亿几第])(?<!\d[.,/])"
_DIGIT = "[一二两三四五六七八九]"
_SMALL = rf"\d\d?|{_DIGIT}?十{_DIGIT}?|{_DIGIT}"
_NUMBER = rf"\d{{1,3}}|{_DIGIT}百(?:零?{_DIGIT}?十?{_DIGIT}?)|{_DIGIT}?十{_DIGIT}?|{_DIGIT}"
_TO = " ?[到至~–—-] ?"

# 以前, 然后, 证明, 如今, 过去: the first character of the date word ends another word.
_OWN_WORD = (
    "(?!(?<=[以之目当提此先眼生])前|(?<=从)前天天|(?<=[以之然最随此往今先落背])后|(?<=[证表声聪文发透光黎清])明"
    "|(?<=说)明(?:天气|日)|(?<=[如至当现迄])今|(?<=[过失除减])去)"
)
_SHIFT = (
    "(?!(?<=[以马晚早线网加路身会])上|(?<=[以一线剩留如])下|(?<=[基版日成根样脚文资原])本)"
    rf"(?:(?<![上下])|(?<=一下)){_G['shift']}一?个?"
)
_NAME = "科技|集团|控股"
_DAY_SHIFTS = {
    "大前天": -3,
    "前天(?!线(?![上下]))|前晚": -2,
    "昨[天日晚夜]": -1,
    "(?<!年的)今[天日晚早夜晨](?!头条|的(?:社会|世界|年轻人))": 0,
    "明[天日晚早](?!之星|黄花)": 1,
    "后天(?!性|的?(?:努力|培养|形成|习得|因素))": 2,
    "大后天": 3,
}

_YEAR = rf"(?:{_START}(?P<year>{FULL_YEAR}|[一二][{_NUMERALS}]{{3}}) ?年|{_OWN_WORD}{_G['year_shift']})"
# A year this module cannot read (那年三月, 25年3月) must not leave a yearless month behind.
_MAYBE_YEAR = rf"(?:{_YEAR}的? ?|(?<!年)(?<!年 )(?<![农阴]历){_START})"
_DAY = rf"(?P<day>{_SMALL})(?: ?[日号]?{_TO}(?P<to_day>{_SMALL}))? ?[日号]"
_PART = rf"{_G['part']}(?!(?<=初)[一二三四五六七八九十步次始]|(?<=中)[国文心午秋标奖了]|(?<=底)[层薪])"
_IN_MONTH = rf"(?: ?{_DAY}|[份月]?{_PART}|份)"
_MONTH = rf"(?P<month>{_SMALL})(?:{_TO}(?P<to_month>{_SMALL}))? ?月(?!怀胎|一次|天(?!气)|初{_DIGIT})"
_WEEK = "(?:周(?![期年岁边围])|星期|礼拜)"
_WEEKDAY = rf"{_G['weekday']}(?![个次]|(?<=一)[起直共样般些定切]|(?<=天)[气天]|(?<=日)[本志报程常])"
_UNIT = "(?P<unit>天|周|星期|礼拜|(?<=个)月|季度|年)"  # 三个月前 is three months ago, 三月前 is before March
_COUNT = f"(?P<count>{_NUMBER}|几)"
_COUNTS = rf"{_START}{_COUNT}(?:(?:{_TO}|(?<={_DIGIT}))(?P<to_count>{_NUMBER}))?"  # 两三天: two or three days
_AWAY = "[以之]?(?P<direction>前(?![往进端后])|后(?![台端悔续]))"
_WINDOW = "(?P<direction>最近|(?<![将接附])近|过去|未来|接下来)[的这]? ?"


def _number(word: str) -> int:
    total = digits = 0
    for char in word:
        if char in "十百":
            total, digits = total + (digits or 1) * (10 if char == "十" else 100), 0
        else:
            digits = 10 * digits + (int(char) if char.isdigit() else _DIGITS[char])
    return total + digits


_RULES = (
    Rule(rf"{_MAYBE_YEAR}{_MONTH}{_IN_MONTH}?", calendar),
    Rule(rf"{_YEAR}(?:年?{_PART}|的?{_G['half']}|的?{_G['season']}|(?![龄薪]))", calendar),
    Rule(rf"{_MAYBE_YEAR}(?:第|(?<![上下这每]))(?P<quarter>[1-4一二三四])季度", calendar),
    Rule(rf"{_YEAR} ?Q(?P<quarter>[1-4])(?!\d)", calendar),
    Rule(rf"{_MAYBE_YEAR}(?<![中美英法德我全周期拜]){_G['holiday']}(?![十路祝个起]|广场|老人|树)", calendar),
    Rule(rf"{_START}(?<![每年那当次同前后新青少中老成周])(?:年{_PART}|{_G['half']})", partial(calendar, year_shift=0)),
    Rule(rf"{_START}(?<![每个那当次同岁])月{_PART}", partial(shifted, unit=MONTH)),
    *(
        Rule(rf"{_OWN_WORD}(?:{words})(?!{_NAME})", partial(shifted, unit=DAY, shift=shift))
        for words, shift in _DAY_SHIFTS.items()
    ),
    Rule(
        rf"{_SHIFT}{_WEEK}(?:{_WEEK}?(?:{_G['weekend']}|{_WEEKDAY}(?:{_TO}{_WEEK}(?P<to_weekday>[一二三四五六日天]))?))?",
        partial(shifted, unit=WEEK),
    ),
    Rule(rf"{_SHIFT}(?P<unit>月)(?![球亮饼台光]){_IN_MONTH}?", shifted),
    Rule(rf"{_SHIFT}(?P<unit>季度)", shifted),
    Rule(rf"{_COUNTS} ?个?{_UNIT}{_AWAY}", counted),
    Rule(rf"{_START}半年{_AWAY}", partial(counted, unit=MONTH, count=6)),
    Rule(rf"{_WINDOW}{_COUNT} ?个?{_UNIT}(?!半)", window),
    Rule(rf"{_WINDOW}半年", partial(window, unit=MONTH, count=6)),
)
_CUE = re.compile("[年月周天日晚早夜晨季节]|星期|礼拜|元旦|五一|国庆|圣诞|双十一")

CHINESE = Language(_CUE, _RULES, _WORDS, _number)
