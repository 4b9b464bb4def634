"""Read the value at a position and judge how much it looks like a secret."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from memsift.text.secrets.spans import MASK, Span


class Shape(IntEnum):
    """How much a value looks like a secret, from least to most. A weaker cue or link needs a higher shape."""

    NONE = 0  # a placeholder, path, version or ordinary word
    NAME = 1  # blue_whale, or a word in mid-sentence
    WORD = 2  # sunflower, at the end of its clause
    DIGITS = 3  # 4821
    MIXED = 4  # hunter22
    RANDOM = 5  # q8Zr2LmX0vT4bNw7


class Value(NamedTuple):
    span: Span
    text: str
    shape: Shape
    end: int  # past the closing quote

    @property
    def is_quoted(self) -> bool:
        return self.end > self.span[1]


_QUOTED = re.compile(
    r"""
      \\"(.{1,4096}?)\\" | "((?:[^"\\\n]|\\.){1,4096}+)" | '([^'\n]{1,4096}+)' | `([^`\n]{1,4096}+)`
    | [“‘「『【]([^“‘「『【”’」』】\n]{1,200}+)[”’」』】] | \*\*([^*\s]{1,200}+)\*\*
    """,
    re.VERBOSE,
)
_BARE = re.compile(
    r"""
      \d{3,4}(?:[ ]\d{3,4}){1,3}(?![!-+\-/-~]) | \d(?:[ ]\d){3,7}(?![!-+\-/-~])   # a code read out in groups
    | \d\d(?:[ ]\d\d){2,3}(?![!-+\-/-~]|[ ]\d)
    | (?: (?! [&;,][\w.-]{1,40}[=:] | </ | \\[nr"] | ["`] | '(?![A-Za-z0-9]) )    # the next field, a tag or a quote
          [!-~À-ÖØ-öø-ÿ£€] )++
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""
      \$[A-Z_][A-Z0-9_]*+$ | \$[a-z_][A-Za-z_:]*+$ | \$\d$ | \$?\{\{ | [$\#][{(] | \{[\w.]*+\}$ | %[\w()]++%?$ | %s$
    | <[^>]*+>?$ | \[[^\]]*+\]?$ | [\w-]{0,12}(?:\*{3}|•{3}|[xX]{4}|\.{3}|…)[\W_xX]*+\w{0,4}$
    | \W++$ | (?:PASS(?:WORD)?|SECRET|TOKEN)$ | !(?:vault|secret|env)$
    | (?i: your[-_ ][a-z_ -]++$ | .{0,30}[-_]here$ | (?:null|none|nil|true|false|undefined|redacted|todo|tbd|n/a)$ )
    | (?:os|process|self|this|env|settings|config|secrets|vars?|args|req|request)\.[A-Za-z_]
    | [A-Za-z_][A-Za-z_.:]*+[(\[](?:\)|[\w., ]*+[)\]]?$) | 你的
    """,
    re.VERBOSE,
)
_OTHER_THING = re.compile(
    r"""
      (?:~|\.\.?|[a-z]:)[/\\] | /[a-z_.-]++(?:/|$) | [a-z][a-z0-9+]*+://  # a path or URL
    | [a-z_-]++(?:/[a-z_-]++\d?)++$
    | [\w./@-]+\.(?:com|net|org|io|dev|cn|ai|internal|local|pem|key|pub|json|ya?ml|txt|env|md|py|kdbx)(?::\d+)?$
    | v?\d++(?:\.[\dx]++)++(?:[-:]\w++)?$ | v\d++$ | [a-z-]++[=~<>]=\d  # a version
    | \d{4}-\d\d-\d\d | \d\d?:\d\d  # a date or time
    | \d[\d,.-]*+(?:%|\+|[kmhdsx]|[kmg]b|ms|[ap]m|st|nd|rd|th|-?(?:bit|char|digit|day|hour|min|byte|word)[a-z]*+)$
    | \([a-z']++\)?$ | \d{1,3}(?:,\d{3})++$ | --?[a-z][a-z-]*+(?:=|$)  # an aside, amount or flag
    | (?: argon2(?:id|i|d)? | (?:sha|md|aes|rsa|pbkdf|utf|base|[hre]s|oauth|fido|wpa|pkcs|sm|gpio|ipv|int)[-\#]?\d{1,4}
        | (?:ssh-)?ed25519 | [bs]crypt | 1password | [2m]fa | k8s | s3 | ec2 | auth0 | id_\w++ )(?:-[a-z\d]++)*+$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FUNCTION_WORD = re.compile(
    r"""
    an?|the|my|y?our|his|her|their|its?|it's|th(?:is|at|ese|ose|ere)|here|i|you|we|they|s?he|me|us|them|one|s?ome\w*
    |(?:any|every|no)(?:thing|one|body|where)?|wh(?:at|ere|en|ich|o)(?:ever)?|why|how|all|both|each|such|other
    |in|on|at|to|for|from|with(?:out|in)?|by|of+|as|under|over|inside|behind|about|up|out|down|via|per|like|after|before
    |and|or|but|so|if|because|than|then|not|never|always|also|just|still|now|too|very|only|again|already|btw|please
    |is|are|was|were|be|been|ha[sd]|have|do|does|did|will|would|can|could|should|must|may|\w+n't|i'(?:m|ll|ve|d)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What people say about a secret or in place of one. There is no dictionary here, so endings stand in for most of it.
_REMARK = re.compile(
    r"""
    (?:[a-z]+-)?(?:[a-z]{2,}ed|[a-z]{3,}(?:ing|[ai]ble|ive|ous|ful|less|ory|ary|ical|ally|ient|[ts]ion)|[a-z]{4,}ly)
    |(?:in|un)?(?:correct|valid|secure|safe|known|set|available|clear|sure)|wrong|right|fine|good|bad|ok(?:ay)?|same
    |different|(?:weak|strong|long|short|old|new|hard|simple)(?:e?r|est)?|easy|complex|empty|blank|optional|important
    |secret|private|public|personal|confidential|unique|random|default|stale|gone|lost|due|ready|done|broken|dead|live
    |hidden|forgotten|stolen|written|sent|kept|reset|shown|given|taken|below|above|elsewhere|mine|yours|enough|fake
    |(?:lower|upper)case|(?:alpha)?numeric|plain(?:text)?|str(?:ing)?|int|bytes|bool(?:ean)?|text|secretstr|see|ask
    |yes|yeah|yep|nope|sorry|thanks|hi|hello|hmm+|dunno|idk|maybe|later|wait|today|tomorrow|yesterday|soon|lol|great
    |garbage|awful|junk
    |bitwarden|lastpass|keepass\w*|keychain|vault|(?:mon|tues|wednes|thurs|fri|satur|sun)day|bearer|basic|read-only
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"""
    [ \t]*+(?: $ | [^\w\s] | [\r\n] | (?![一-鿿]{0,3}[的在])[一-鿿] | [\w-]{1,30}[=:]
             | (?:and|but|so|if|for|on|with|now|btw|by|all|no|please|until|because|not|though|lol|again)\b )
    """,
    re.VERBOSE,
)
_UNIT = re.compile(
    r"\ ?(?:(?:char|digit|bit|byte|day|hour|minute|second|time|token|user|word)s?\b"
    r"|characters|[位个天次秒元条年]|分钟|小时|字符)"
)
_WORDS = re.compile(r"[A-Za-z]++(?:,?[ ][A-Za-z]++(?![!-+\-/-9<->@-~])){2,23}")
_PHRASE_END = re.compile(r",|[ ](?:and|but|so|if|for|btw|please|because|which)\b")
_NAME = re.compile(r"[A-Za-z]++(?:[_.'/-][A-Za-z]++)*+")
_NUMBER = re.compile(r"[#*]?\d[\d -]*+[#*]?")
_UNPRONOUNCEABLE = re.compile(r"(?=.*?[^aeiouy]{6})[a-z]{12,}+", re.IGNORECASE)
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_CHARACTER_RUN = re.compile(r"\d+|[A-Z]?[a-z]+|[A-Z]+")


def read_value(text: str, start: int) -> Value | None:
    """Read a quoted string or one token, without the punctuation of the sentence around it."""
    if quoted := _QUOTED.match(text, start):
        group = quoted.lastindex or 0
        return Value(quoted.span(group), quoted[group], _quoted_shape(quoted[group]), quoted.end())
    if not (bare := _BARE.match(text, start)):
        return None
    token = _trim(bare[0])
    end = start + len(token)
    shape = Shape.NONE if _UNIT.match(text, end) else shape_of(token)
    if shape is Shape.WORD and not _CLAUSE_END.match(text, end):
        shape = Shape.NAME
    return Value((start, end), token, shape, end)


def read_phrase(text: str, start: int, *, expected: bool) -> Value | None:
    """Read several unquoted words. Unless a phrase is `expected`, they must look less like a sentence."""
    if not (run := _WORDS.match(text, start)):
        return None
    words = run[0].replace(",", "").split()
    is_seed = expected and len(words) >= 12 and sum(map(bool, map(_FUNCTION_WORD.fullmatch, words))) <= 2
    phrase = run[0] if is_seed else _PHRASE_END.split(run[0])[0]
    words = phrase.split()
    if is_seed or _is_word_salad(words, expected=expected):
        return Value((start, start + len(phrase)), phrase, Shape.WORD, start + len(phrase))
    return None


def read_lines(text: str, span: Span) -> Iterator[Value]:
    """Read each line whole, without its indentation."""
    for line in _LINE.finditer(text, *span):
        yield Value(line.span(), line[0], _quoted_shape(line[0]), line.end())


def is_placeholder(token: str) -> bool:
    """Tell whether the token only stands for a secret: $TOKEN, <your-key>, ****."""
    return not token or MASK[:-1] in token or bool(_PLACEHOLDER.match(token))


def shape_of(token: str) -> Shape:
    """Judge a token with no regard to what surrounds it."""
    if len(token) < 3 or is_placeholder(token) or _OTHER_THING.match(token):
        return Shape.NONE
    if _NUMBER.fullmatch(token):
        return Shape.DIGITS
    runs = _CHARACTER_RUN.findall(token)
    if len(token) >= 12 and len(runs) >= 5 and sum(map(len, runs)) < 3.5 * len(runs):
        return Shape.RANDOM
    if not _NAME.fullmatch(word := token.rstrip("!")) or _UNPRONOUNCEABLE.fullmatch(word):
        return Shape.MIXED
    if _is_ordinary(word):
        return Shape.NONE
    return Shape.NAME if "_" in word else Shape.WORD


def _quoted_shape(content: str) -> Shape:
    if len(content) < 3 or content != content.strip() or is_placeholder(content) or _OTHER_THING.match(content):
        return Shape.NONE
    is_token = content.isascii() and (" " not in content or _NUMBER.fullmatch(content))
    return max(shape_of(content), Shape.WORD) if is_token else Shape.WORD


def _is_word_salad(words: list[str], *, expected: bool) -> bool:
    """Tell "correct horse battery staple" from "stored in the office safe"."""
    ordinary = sum(map(_is_ordinary, words))
    if len(words) < 3 or ordinary * 2 >= len(words):
        return False
    if expected:
        return ordinary <= 1 or not _FUNCTION_WORD.fullmatch(words[1])
    return ordinary <= len(words) // 4 and not any(map(_FUNCTION_WORD.fullmatch, words))


def _is_ordinary(word: str) -> bool:
    return len(word) <= 16 and bool(_FUNCTION_WORD.fullmatch(word) or _REMARK.fullmatch(word))


def _trim(token: str) -> str:
    """Drop closing punctuation. "!" stays: it ends more passwords than sentences about them."""
    if token.endswith("...") and len(token) < 12:
        return token
    unopened = "".join(closer for opener, closer in ("()", "[]", "{}", "<>") if opener not in token)
    return token.rstrip(".,;:?" + unopened)
