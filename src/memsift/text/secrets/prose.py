"""Follow a cue to its value: in an assignment, in a sentence, or in the answer to a question."""

import re
from collections.abc import Iterator
from itertools import islice

from memsift.text.secrets.cues import (
    CODE,
    LOGIN,
    PASS,
    PASSWORD,
    PHRASE,
    Kind,
    find_cues,
    kind_of_name,
    may_hold_cue,
)
from memsift.text.secrets.spans import Span, overlaps
from memsift.text.secrets.values import Shape, Value, read_lines, read_phrase, read_value


def _pattern(source: str) -> re.Pattern[str]:
    # Without re.ASCII there is no word boundary between a Chinese character and a letter.
    return re.compile(source, re.VERBOSE | re.IGNORECASE | re.ASCII)


_REACH = 90  # how many characters may lie between a cue and its value
_MAX_LINKS = 5
_LONG_TOKEN = 100  # read once only, or a run of `a=a=a=` would be quadratic

_FIELD = _pattern(r"""
      (?<![\w.-]) --(?P<flag>[\w-]{1,60}+) [ ] (?!-)
    | <(?P<tag>[\w:.-]{1,60}+) (?:[ ][^<>\n]{0,80}+)?> (?=[^<\n]{1,400}+</)
    | \b(?:name|key)["']?[=:][ ]?["']?(?P<entry>[\w.-]{1,60}+)["']?,?\s{1,20}["']?value["']?[=:][ ]?
    | (?<![\w.-]) (?<!\$\{) (?P<name>[\w.-]{1,80}+) (?:\\?["']\]?)? (?::[ ]?str(?:ing)?(?=[ ]?=))?
      (?P<sign> =(?![=>\s]) | [ \t]{0,20}+(?:=>|:=|=(?!=)|:(?!:|//))[ \t]{0,20}+
              | (?<=["']),[ ]?(?=["'][^"'\n]{1,200}+["']\)) )
""")
_YAML_BLOCK = _pattern(r"[>|][+-]?[ ]*\r?\n(?P<lines>(?P<indent>[ ]++)[^\n]++(?:\n(?P=indent)[^\n]++){0,50})")
_CHANGE = r"(?:chang|updat|rotat|switch)(?:e[sd]?|ing|ed)?|(?:re)?set(?:ting)?|defaults?"
_LINK = _pattern(rf"""
    (?: (?P<again> \b(?:it|that)(?:'s|[ ]is|[ ]was) | \bits\b | \bnow\b | \bnew(?:[ ]one)?(?:[ ]is)?\b | \b(?:try|use)\b
                 | \b(?:{_CHANGE})[ ]it[ ]to\b | 新的[是为]? | 现在[是用]? )
      | (?P<change> \b(?:to|from|as)\b )
      | \b(?:is|are|was|were|be|remains|becomes|reads)\b | 's\b | [:=]>? | -> | → | (?<=[ ])[-–—](?=[ ]) | —
      | (?<!不)是 | (?<![因作认])为 | [改换设变置][成为到回]了? | 用的?是? | 从 | 由 )
    (?: [\s:*]{{0,8}}+
        (?:now|still|just|actually|currently|simply|literally|always|probably|(?:set|changed|reset)[ ]to)\b ){{0,3}}
    [\s:]{{0,8}}+ (?:\*\*\s)?
""")
# What may stand between a cue and its link while the cue remains the subject.
_QUALIFIER = _pattern(rf"""
    [\s*"'」】)]*+ (?: (?:[(（][^()（）]*+[)）] | ,[^,]++, | ,[ ]which) [ ]?)?
    (?: (?:for|to|on|of|at|in|from|that|i|we|you|they|s?he)\b
        (?:(?!\band[ ](?:the|my|our|its?|user)|\b(?:but|so|because|which)\b)[^,，;；])*
      | (?:(?:has|have|had|been|got|was|is|will|should|must|would
            |here|now|today|still|just|again|value|used|to|{_CHANGE})\b[ ]?)*+
      | (?:[我你他她们已经被都就还也又仍然现在目前暂时默认统一初始]
          |[应该好像记得刚才给先重新更修改设定置了的值如下分别依旧直接今昨天 ]|临时)*+ )
""")
# "The password is the usual one: X" names the value only after describing it.
_AFTERTHOUGHT = _pattern(r"[^\d.,:;!?，。；！？\n]{1,40}+[,:，][ ]?(?=[!-~]++[ ]?(?:$|[\n。]))")
_LOGIN_GAP = _pattern(r"(?:.*(?:\b(?:with|as|using|is|are|use)|[:=是为用,，-]))?[\s(`]*+")
# A few Chinese words that bring in no new subject: 密码跟之前一样是X.
_COMMENT = _pattern(r"(?:(?![的号名址单本器口])[一-鿿]){1,8}")
_CHANGED = _pattern(rf"\b(?:{_CHANGE})\b")
_SENTENCE_END = _pattern(r"[.!?](?:\s|$) | [。！？\n]")
_SPACE = _pattern(r"(?:\*\*)?[ \t]{0,8}+(?:\|[ ]|[(（](?=[^\s)）]{1,80}+[)）]))?")
_OBJECT_OF_VERB = _pattern(r"[ ](?:to|as|into|through|in|instead)\b")
_NEXT = _pattern(
    r"[ ]?(?P<change>to\b|->|→|[改换变][成为到]了?)[ ]? | (?:[,，、;\s]|and\b|or\b|[和或-]|\d\d?[.)][ ]){1,8}"
)
_USER = _pattern(r"""(?<![\w/:.@-]) [\w.@\\-]{1,60}+ (?:[ ]/[ ]|/(?!/)|:(?![/\s])|(?P<word>[ ]and[ ]|[ ]?和[ ]?))""")
_BACKWARD_LINK = _pattern(r"""
    (?: [ ](?:is|was|as|for)[ ](?:the|my|y?our|his|her|their)[ ]
        (?:(?!(?:for|of|with|to|and|that)\b)[\w'-]{1,20}+[ ]){0,3}
      | (?<=[!-~”」])[ ]?(?:[这那]?就?是|作为|当作?|做|设置?[为成])[^,，。;；\n]{0,12} ) \Z
""")
_LAST_VALUE = _pattern(r"""(?: ["'`“「][^"'`“「\n]{1,60}+["'`”」] | (?<![!-~])[!-~]{3,200}+ ) \Z""")
_HEAD_END = _pattern(
    r"[ ]?(?:$|[^\w\s一-鿿]|[\r\n了吧啊哦登就]"
    r"|(?:for|to|on|of|at|and|but|if|when|now|i|we|you|d(?:o|id)|[sw]h?ould|btw|\w*where)\b)"
)

_REQUEST_BEFORE = _pattern(r"""
    (?: \b(?:what(?:'?s|[ ]is|[ ]was|[ ]are)?|which
            |send|give|tell|share|paste|provide|enter|type|need|remind|know|have|got|remember|dm|text|read)\b
        [^.!?\n]{0,50}
      | (?:发|给我|告诉|提供|输入|贴|需要|知道|记得|传)[^。！？，\n]{0,16} ) \Z
""")
_REQUEST_AFTER = _pattern(r"""
    [^.。\n，]{0,8}?(?:多少|什么|啥|几|呢|[发给传贴说]一?[我下给过]|告诉我)
    | (?:[ ](?:for|to|on|of|from)[\w' -]{1,40})?(?:,?[ ](?:please|pls|again)|[ ]?[?？:]\s*\Z)
""")
_REFUSAL = _pattern(r"\b(?:never|don't|do[ ]not|how)\b|不要|别|怎么|如何")
_ANSWER_START = _pattern(r"(?:\A|\b(?:it'?s|is|be|try|use)[ ]|[,，:。是用试—]|[.!-][ ]|\n)[ ]{0,8}+")
_OTHER_SUBJECT = _pattern(
    r"(?:\b(?:user(?:name)?|ticket|host|id|port|ssid|network|name)|账号|用户名|工单)[ ]?(?:is|是|:)[ ]?\Z"
)


def cued_spans(text: str, exact: list[Span]) -> Iterator[Span]:
    """Find the values that a field name or a cue word announces, except those that `exact` spans already cover."""
    if may_hold_cue(text):
        for value in (*_assigned(text), *_mentioned(text)):
            if not overlaps(value.span, exact):
                yield value.span


def is_request(text: str) -> bool:
    """Tell whether a cue word is the thing that a question or a request asks for."""
    for cue, kind in find_cues(text):
        before = text[max(0, cue.start() - 60) : cue.start()]
        is_object = _REQUEST_BEFORE.search(before) and _HEAD_END.match(text, cue.end())
        is_asked = is_object or _REQUEST_AFTER.match(text, cue.end())
        if is_asked and not _REFUSAL.search(_SENTENCE_END.split(before)[-1]) and kind is not PASS:
            return True
    return False


def answer_spans(text: str) -> list[Span]:
    """Find the values that open a clause of an answer. A plain word counts only as the whole answer."""
    text = text[:4096].rstrip()
    spans: list[Span] = []
    for lead in _ANSWER_START.finditer(text):
        start = lead.end()
        pair = _USER.match(text, start)
        value = read_value(text, pair.end() if pair and pair[0].endswith(" / ") else start)
        if not value or _OTHER_SUBJECT.search(text, max(0, start - 16), start) or (spans and start < spans[-1][1]):
            continue
        if (
            value.shape < Shape.DIGITS
            and (phrase := read_phrase(text, start, expected=False))
            and len(phrase.text.split()) > 3
        ):
            value = phrase
        is_whole = value.end >= len(text) - 1 and (start == 0 or any(map(str.isalpha, lead[0])))
        if value.shape >= (Shape.WORD if is_whole or lead[0].lower().startswith("it") else Shape.DIGITS):
            spans.append(value.span)
    return spans


def _assigned(text: str) -> Iterator[Value]:
    """Find `name=value` in its many spellings."""
    position = 0
    while field := _FIELD.search(text, position):
        position = field.end()
        name = field["name"] or field["flag"] or field["tag"] or field["entry"]
        if (kind := kind_of_name(name)) and kind.is_field and (block := _YAML_BLOCK.match(text, position)):
            lines = read_lines(text, block.span("lines"))
            yield from (line for line in lines if line.shape >= Shape.WORD)
        elif kind and (value := read_value(text, position)):
            is_secret = _fits_field(value, kind, name, field["sign"])
            if is_secret:
                yield value
            if is_secret or len(value.text) > _LONG_TOKEN:
                position = value.end


def _fits_field(value: Value, kind: Kind, name: str, sign: str | None) -> bool:
    if name.lower().endswith("cookie") and "=" in value.text.rstrip("="):
        return False  # a header, whose cookies are judged one by one
    if kind in (PASS, CODE, LOGIN) or not kind.is_field:
        return _fits(value, kind, kind.stated)
    if value.is_quoted or (sign == "=" and name.isupper()):  # certainly a literal, so any word will do
        is_key_name = kind is not PASSWORD and kind is not PHRASE and (" " in value.text or len(value.text) < 6)
        return (value.shape > Shape.NONE or value.text in ("secret", "default")) and not is_key_name
    if value.shape <= Shape.WORD and (kind_of_name(value.text) or "." in value.text or "=" in (sign or "")[1:]):
        return False  # a variable: password = new_password
    if sign is None and kind is PASSWORD:
        return value.shape >= Shape.NAME
    return _fits(value, kind, kind.stated if name.isalpha() and name.islower() else min(kind.stated, Shape.WORD))


def _mentioned(text: str) -> Iterator[Value]:
    position = 0
    for cue, kind in find_cues(text):
        if cue.start() < position:
            continue
        values = list(_logins(text, cue)) if kind is LOGIN else []
        values = values or list(_after(text, cue, kind)) or list(_before(text, cue, kind))
        yield from values
        position = max((value.end for value in values), default=position)


def _after(text: str, cue: re.Match[str], kind: Kind) -> Iterator[Value]:
    if kind is LOGIN and not kind_of_name(cue[0]):
        return  # "login is bob42" names the user
    space = _SPACE.match(text, cue.end())
    if space and (space[0] or not cue[0].isascii()) and not _LINK.match(text, space.end()):
        is_attached = not space[0] and cue[0].endswith(("密码", "口令"))  # 密码toor: the change of script is the link
        value = _read(text, space.end(), kind, kind.stated if is_attached else kind.loose)
        if value and not (
            kind in (PASS, CODE) and _OBJECT_OF_VERB.match(text, value.end) and value.shape > Shape.DIGITS
        ):
            yield from _series(text, value, cue)
    position = cue.end()
    for start, least in _links(text, cue, kind):
        if start >= position and (value := _read(text, start, kind, least)):
            series = list(_series(text, value, cue))
            yield from series
            position = series[-1].end


def _links(text: str, cue: re.Match[str], kind: Kind) -> Iterator[tuple[int, Shape]]:
    """Yield each place where a value may start, with the shape that it needs there."""
    is_subject = True
    for link in islice(_LINK.finditer(text, cue.end(), cue.end() + _REACH), _MAX_LINKS):
        gap = text[cue.end() : link.start()]
        is_direct = is_subject and not _SENTENCE_END.search(gap) and _QUALIFIER.fullmatch(gap)
        if link["change"]:
            if is_direct and _CHANGED.search(text, max(0, cue.start() - 40), link.start()):
                yield link.end(), kind.stated if link["change"] == "to" else kind.loose
        elif is_direct:
            is_plain = len(gap) < 50 and not link["again"] and link[0].strip() not in ("-", "–", "—", "用")
            yield link.end(), kind.stated if is_plain else kind.loose
            if kind is PASSWORD and (aside := _AFTERTHOUGHT.match(text, link.end(), link.end() + _REACH)):
                yield aside.end(), Shape.MIXED
            is_subject = link[0].strip() in ("'s", "now", "现在", "new", "use")  # these may be part of the qualifier
        elif link["again"] or link[0][0] in "改换设置" or (link[0][0] in ":是" and _COMMENT.fullmatch(gap)):
            # "The password expired, it's now X."
            yield link.end(), max(kind.loose, Shape.DIGITS if kind is CODE else Shape.MIXED)


def _read(text: str, start: int, kind: Kind, least: Shape) -> Value | None:
    value = read_value(text, start)
    if value and value.shape <= Shape.WORD and (least <= Shape.WORD or kind is PHRASE):
        if phrase := read_phrase(text, start, expected=kind is PHRASE):
            return phrase
        if value.shape is Shape.WORD and not value.is_quoted and ("." in value.text or kind_of_name(value.text)):
            return None
    if value and value.is_quoted and kind in (PASSWORD, PHRASE):
        least = Shape.WORD  # the quotes single it out
    return value if value and _fits(value, kind, least) else None


def _fits(value: Value, kind: Kind, least: Shape) -> bool:
    return value.shape >= least and len(value.text) >= kind.min_length


def _series(text: str, value: Value, cue: re.Match[str]) -> Iterator[Value]:
    """Yield the value and those that go with it: "from X to Y", or a list of recovery codes."""
    yield value
    is_list = cue[0].lower().endswith(("codes", "passwords", "keys", "恢复码", "备用码"))
    while (joint := _NEXT.match(text, value.end)) and (following := read_value(text, joint.end())):
        is_alike = following.shape >= Shape.DIGITS and (joint["change"] or len(following.text) == len(value.text))
        if not (is_alike and (is_list or joint["change"])):
            return
        yield (value := following)


def _before(text: str, cue: re.Match[str], kind: Kind) -> Iterator[Value]:
    """Find "X is the password" and "use X as the password"."""
    if kind is LOGIN or not _HEAD_END.match(text, cue.end()):
        return
    link = _BACKWARD_LINK.search(text, max(0, cue.start() - 60), cue.start())
    if link and (lead := _LAST_VALUE.search(text, max(0, link.start() - 200), link.start())):
        is_chosen = kind is PASSWORD and text.endswith(("use ", "Use "), 0, lead.start())
        value = read_value(text, lead.start())
        if value and _fits(value, kind, Shape.NAME if is_chosen else kind.loose):
            yield value


def _logins(text: str, cue: re.Match[str]) -> Iterator[Value]:
    """Find the second half of "admin / X" or "bob:X"."""
    user = _USER.search(text, cue.end(), cue.end() + _REACH)
    if not user or _SENTENCE_END.search(text, cue.end(), user.start()) or not (value := read_value(text, user.end())):
        return
    if not _LOGIN_GAP.fullmatch(text, cue.end(), user.start()) or (user["word"] and not kind_of_name(cue[0])):
        return
    is_usual = user[0].startswith(("admin", "root", "guest")) and not user["word"]
    is_port = user[0].endswith(":") and value.shape is Shape.DIGITS and len(value.text) <= 5
    is_path = "/" in value.text
    if value.shape >= (Shape.NAME if is_usual else Shape.DIGITS) and len(value.text) >= 4 and not (is_port or is_path):
        yield value
