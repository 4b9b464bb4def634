"""Finding a known secret where it recurs with no cue, without matching an ordinary word or amount."""

import re
from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick, Implementation

from memsift.text.secrets.spans import MASK, Span, overlaps

SHORTEST_DISTINCTIVE, SHORTEST_UNBOUNDED = 6, 8
_INSIDE_TOKEN = re.compile(r"(?<=[A-Za-z0-9_])[A-Za-z0-9_]|(?<=\d)[.-]\d|(?<=\d[.-])\d")
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,14}|[A-Z]{1,10}|[一-鿿]{1,3}|[1-9]\d*00")
_CURRENCY = re.compile(r"(?:[$€£¥￥]|\b(?:USD|EUR|GBP|RMB|CNY) ?)\Z")
_UNIT = re.compile(
    r" ?(?:(?:dollars?|euros?|pounds?|yuan|USD|EUR|GBP|RMB|CNY|km|kg|[a-z]{3,}s)\b|[元块塊万萬个個人件条條台份%])"
)
_QUOTES = "\"'`*“”「」"


def is_distinctive(value: str) -> bool:
    """Whether a secret is unusual enough to be masked wherever else it occurs."""
    return len(value) >= SHORTEST_DISTINCTIVE and value != MASK and not _ORDINARY.fullmatch(value)


class KnownSecrets:
    """Secret values, indexed once so that any number of texts can be searched in linear time."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = frozenset(value for value in values if value.strip())
        self._index = (
            AhoCorasick(list(self.values), implementation=Implementation.ContiguousNFA) if self.values else None
        )

    def spans(self, text: str) -> Iterator[Span]:
        found = self._index.find_matches_as_indexes(text, overlapping=True) if self._index else []
        masks = [each.span() for each in re.finditer(re.escape(MASK), text)] if found else []
        return ((a, b) for _, a, b in found if _is_repeat(text, a, b) and not overlaps((a, b), masks))


def _is_repeat(text: str, start: int, end: int) -> bool:
    value = text[start:end]
    is_common = len(value) < SHORTEST_UNBOUNDED or value.isalpha() or value.isdigit()
    if is_common and (_INSIDE_TOKEN.match(text, start) or _INSIDE_TOKEN.match(text, end)):
        return False
    if _ORDINARY.fullmatch(value):  # It counts only if it stands alone or in quotation marks.
        return text[start - 1 : start] in _QUOTES and text[end : end + 1] in _QUOTES
    return not (value.isdigit() and (_CURRENCY.search(text, max(start - 4, 0), start) or _UNIT.match(text, end)))
