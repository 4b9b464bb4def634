"""Spans of text, and merging them."""

from bisect import bisect_right
from collections.abc import Iterable

MASK = "[secret]"

Span = tuple[int, int]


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
