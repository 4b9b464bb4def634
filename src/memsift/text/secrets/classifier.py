"""A logistic regression that judges each value that could be a secret, by its shape and the words around it.

It needs no download, since masking comes before anything is stored. `training/secrets.py` makes its weights.
"""

import json
import math
import re
import string
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from memsift.text.secrets.cues import KINDS, find_cues
from memsift.text.secrets.spans import Span
from memsift.text.secrets.values import Shape, read_value, shape_of

WEIGHTS = Path(__file__).with_name("classifier.json")
SHORTEST, LONGEST, SHORT_TEXT = 3, 512, 200
BEFORE, NEAR, AFTER, EARLIER, ALONE = 128, 32, 48, 100, 24  # In characters.

# A value starts a token, or follows what joins a name or a user to it.
_START = re.compile(r"(?:(?<![!-~])|(?<=[=:/,;|(\[{>])|(?<=---))(?=[!-~]{3})|(?=[\"'`“「『][!-~]{4})")
_NOT_A_PLAIN_WORD = re.compile(
    r"[^\s\d]{0,40}?(?:\d|[A-Za-z][!@#$%^&*+~?][A-Za-z]|[a-z]!|[a-z][A-Z]\S{0,40}[a-z][A-Z]|[a-z]{16}|[A-Z]{10})"
)
_AT_HOST = re.compile(r"[^\s/]{3,100}(?=@[\w-]{1,60}[.:/]\w)")
_NAMED_AS_PUBLIC = re.compile(
    r"(?i)(?:\b(?:folder|directory|dir|contract)(?: is| named| called)?|(?:文件夹|目录|合约地址)[是为叫]?)[:= ]{0,3}\Z"
)
_FIELD_VALUE = re.compile(r"\s*+(?![^@\s]*+@[^:\s]*+:)[\w.:/@+=-]+\s*|[\d\s+()-]+", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|\[secret\]|\S|\n")
_CLASSES = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "0" * 10)
_DIGITS = str.maketrans(string.digits, "0" * 10)
_RUN = re.compile(r"(.)\1+")
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]++(?:[A-Z][a-z]{2,}+){2,}")  # The name of a class or a function.
_DRIVER = re.compile(  # Linux's network drivers, which are named after chips and so look like short passwords.
    r"e1000e?|i40e|r81\d\d|rtl8\d{3}[a-z]{0,2}|rtw8\d|mlx[45]_[a-z]+|bnx2x?|ath\d\d?k|mt7\d{3}[a-z]?|tg3"
)
_NUMBER, _HEX = re.compile(r"[\d #*-]+"), re.compile(r"[0-9a-fA-F-]{12,}")


def candidates(text: str, earlier: Sequence[str]) -> Iterator[Span]:
    """The spans that could be secrets. A number or a run of letters counts only near a cue, or in a short text."""
    if not earlier and _FIELD_VALUE.fullmatch(text):
        return  # A value with no context is an id or a field's value.
    cues = [cue.end() for cue, _ in find_cues(text)]
    for start in (each.start() for each in _START.finditer(text) if _NOT_A_PLAIN_WORD.match(text, each.start())):
        host = _AT_HOST.match(text, start) if text[start - 1 : start] in ("/", ":") else None
        value = read_value(text[start : host.end() if host else start + LONGEST + 1], 0)
        if not value or value.shape < Shape.NAME or not SHORTEST <= len(value.text) < LONGEST:
            continue
        if _NAMED_AS_PUBLIC.search(text, max(start - NEAR, 0), start):
            continue
        is_cued = bisect_right(cues, start + AFTER) > bisect_right(cues, start - BEFORE)
        if not is_cued and (_CAMEL_CASE.fullmatch(value.text) or _DRIVER.fullmatch(value.text)):
            continue
        is_plain = value.shape <= Shape.DIGITS or value.text.strip("!&").isalpha()
        is_token = value.shape is Shape.DIGITS or " " not in value.text
        if (
            is_token
            and (is_cued or len(text) <= SHORT_TEXT or not is_plain)
            and "\x1b" not in text[max(start - 8, 0) : start]
        ):
            yield start + value.span[0], start + value.span[1]


def probabilities(text: str, values: dict[Span, bool], earlier: Sequence[str]) -> Iterator[float]:
    """The probability that each value is a secret. `values` maps each span to whether a cue announces it.

    Log lines that differ only in digits are scored once.
    """
    known: dict[tuple[str, int, bool], float] = {}
    for (start, end), is_announced in values.items():
        key = text[max(start - BEFORE, 0) : end + AFTER].translate(_DIGITS), end - start, is_announced
        if key not in known:
            weights, found = _weights(), features(text, (start, end), earlier, is_announced=is_announced)
            known[key] = 0.5 + 0.5 * math.tanh(sum(weights.get(name, 0) * found[name] for name in found) / 2)
        yield known[key]


def features(text: str, span: Span, earlier: Sequence[str], *, is_announced: bool) -> dict[str, float]:
    start, end = span
    value, before, after = text[start:end], text[max(start - BEFORE, 0) : start], text[end : end + AFTER]
    left, right = _words(before), _words(after)
    said = [each[-EARLIER:] for each in earlier] if len(text) <= SHORT_TEXT else []
    shape = shape_of(value)
    sort = "n" if _NUMBER.fullmatch(value) else "h" if _HEX.fullmatch(value) else "r" if shape is Shape.RANDOM else "w"
    is_alone = len(before) + len(after) <= ALONE
    pattern = "^" + _RUN.sub(r"\1", value.translate(_CLASSES))[:14] + "$"
    # Each group has a name, its strength and its features. A word means more beside some sorts of value than others.
    by_sort: list[tuple[str, float, Iterable[object]]] = [
        ("last", 1, left[-1:] or ["^"]),
        ("last two", 0.7, [" ".join(left[-2:])]),
        ("next", 0.7, right[:1] or ["$"]),
        ("edges", 1, [before[-1:] + after[:1]]),
        ("near", 0.7, _with_pairs(left[-5:])),
        ("before", 0.5, _with_pairs(left[-16:])),
        ("after", 0.5, _with_pairs(right[:7])),
        ("length", 0.8, [min(len(value), 13) if len(value) not in (32, 36, 40, 64) else len(value)]),
        ("longer", 0.5, [size for size in (4, 6, 8, 12, 19, 31) if len(value) > size]),
        ("rules", 1.5, [is_announced, shape.name]),
        ("cue before", 1, _cues(before)),
        ("cue near", 1, _cues(before[-NEAR:])),
        ("cue after", 1, _cues(after)),
        (f"cue earlier {is_alone}", 1.5, _cues("\n".join(said)) or [bool(said)]),
        (f"cue asked {is_alone}", 1.5, _cues("".join(said[-1:]))),
    ]
    plain: list[tuple[str, float, Iterable[object]]] = [
        ("anywhere", 0.35, [word for words in (left, right, *map(_words, said)) for word in _with_pairs(words)]),
        ("asked", 0.5, _with_pairs(_words("".join(said[-1:]))) if is_alone else ()),
        ("in reply", 0.5, [word for each in said if is_alone for word in _with_pairs(_words(each))]),
        ("pattern", 1, [pattern[:9]]),
        ("part", 0.4, [pattern[at : at + size] for size in (1, 2, 3) for at in range(len(pattern) + 1 - size)]),
        ("own", 0.5, _words(value)[:6]),
    ]
    found = {f"{name}:{each}": strength for name, strength, some in (*by_sort, *plain) for each in some}
    return found | {f"{sort} {name}:{each}": strength * 0.6 for name, strength, some in by_sort for each in some}


def _words(text: str) -> list[str]:
    """The text's words, truncated instead of stemmed. Each Chinese character is a word."""
    return ["0" if word.isdigit() else word[:6].lower() for word in _WORD.findall(text)]


def _with_pairs(words: list[str]) -> list[str]:
    return words + [one + other for one, other in pairwise(words) if not (one.isascii() and other.isascii())]


def _cues(text: str) -> list[str]:
    found = [name for _, kind in find_cues(text) for name, each in KINDS.items() if each is kind]
    return [*found, "any"] if found else []


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_bytes())
    return weights
