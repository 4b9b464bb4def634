"""Splitting a text into plain and highlighted spans. The template escapes each one."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby

from memsift.text.normalize import HAN

Stretches = list[tuple[str, bool]]

MOST_COMPARED = 600
"""The most words to compare, since comparing takes quadratic time."""
LEAST_SHARED = 0.25
"""The least similarity at which differences are marked. Below it nearly everything would be."""
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UNIT = re.compile(rf"[^\W{HAN}]+|\s+|.", re.DOTALL)


def quoting(text: str, phrases: Iterable[str]) -> Stretches:
    """Mark each of the phrases in a text, ignoring case."""
    pattern = "|".join(re.escape(phrase) for phrase in sorted(set(phrases), key=len, reverse=True) if phrase)
    parts = re.split(f"({pattern})", text, flags=re.IGNORECASE) if pattern else [text]
    return [(part, place % 2 == 1) for place, part in enumerate(parts) if part]


def citing(text: str) -> Stretches:
    """Mark the memory ids in a text."""
    return quoting(text, _ID.findall(text))


def differing(text: str, other: str) -> Stretches:
    """Mark the words that the other text lacks. Chinese is compared by character."""
    ours, theirs = _UNIT.findall(text), _UNIT.findall(other)
    if max(len(ours), len(theirs)) > 2 * MOST_COMPARED:
        return [(text, False)]
    matcher = SequenceMatcher(None, [unit.casefold() for unit in ours], [unit.casefold() for unit in theirs], False)
    shared = sum(not unit.isspace() for a, _, size in matcher.get_matching_blocks() for unit in ours[a : a + size])
    if shared < LEAST_SHARED * sum(not unit.isspace() for unit in min(ours, theirs, key=len)):
        return [(text, False)]
    marked = [True] * len(ours)
    for start, _, size in matcher.get_matching_blocks():
        marked[start : start + size] = [False] * size
    for place, unit in enumerate(ours):
        if unit.isspace():
            marked[place] = 0 < place < len(ours) - 1 and marked[place - 1] and marked[place + 1]
    runs = groupby(zip(ours, marked, strict=True), key=lambda pair: pair[1])
    return [("".join(unit for unit, _ in run), is_marked) for is_marked, run in runs]


def excerpt(text: str, phrase: str, reach: int) -> str:
    """Cut out the phrase with `reach` characters on each side, or the beginning if the phrase is absent."""
    found = re.search(re.escape(phrase), text, re.IGNORECASE)
    start, end = (max(found.start() - reach, 0), found.end() + reach) if found else (0, 2 * reach)
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
