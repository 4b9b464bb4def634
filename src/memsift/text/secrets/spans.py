"""Stretches of text: joining them, and finding where known values occur."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from os.path import commonprefix

MASK = "[secret]"

Span = tuple[int, int]

_FEW_VALUES = 50
_LONG_VALUE = 2000
_INSIDE_TOKEN = re.compile(r"(?<=[A-Za-z0-9_])[A-Za-z0-9_]|(?<=\d)[.-]\d|(?<=\d[.-])\d")


def merge(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans and join those that overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def overlaps(span: Span, merged: list[Span]) -> bool:
    """Tell whether the span shares a character with any of the merged spans."""
    index = bisect_right(merged, (span[1], 0))
    return index > 0 and merged[index - 1][1] > span[0]


def occurrences(text: str, values: Collection[str]) -> Iterator[Span]:
    """Find the values outside masks; short or word-like ones only as whole tokens."""
    if not values:
        return
    masks = list(_search_one(text, MASK))
    # One search for each value would be quadratic on a dump of thousands of credentials.
    indexed = {value for value in values if len(value) < _LONG_VALUE} if len(values) > _FEW_VALUES else set()
    searches = [_search_one(text, value) for value in values if value not in indexed]
    for search in (*searches, _search_many(text, sorted(indexed))):
        for start, end in search:
            is_common = end - start < 8 or text[start:end].isalpha() or text[start:end].isdigit()
            is_fragment = is_common and (_INSIDE_TOKEN.match(text, start) or _INSIDE_TOKEN.match(text, end))
            if not is_fragment and not overlaps((start, end), masks):
                yield start, end


def _search_one(text: str, value: str) -> Iterator[Span]:
    end = 0
    while (start := text.find(value, end)) >= 0:
        end = start + len(value)
        yield start, end


def _search_many(text: str, ordered: list[str]) -> Iterator[Span]:
    if not ordered:
        return
    width = min(map(len, ordered))
    heads = {value[:width] for value in ordered}
    for start in range(len(text)):
        if text[start : start + width] in heads and (value := _longest_prefix(text, start, ordered)):
            yield start, start + len(value)


def _longest_prefix(text: str, start: int, ordered: list[str]) -> str:
    window = text[start : start + _LONG_VALUE]
    while index := bisect_right(ordered, window):
        if window.startswith(nearest := ordered[index - 1]):
            return nearest
        window = commonprefix([nearest, window])  # noqa: RUF071 - characters are meant, not path segments
    return ""
