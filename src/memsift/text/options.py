"""Numbered and listed alternatives, and the words by which a reply picks one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memsift.text.markdown import Line, cells
from memsift.text.normalize import simplify
from memsift.text.prose import Prose
from memsift.text.sentences import Span

LAST, MIDDLE = -1, -2
LONGEST_REPLY, MOST_LINES = 300, 200
_NUMERALS = ("123456789", "abcdef", "一二三四五六七八九", "①②③④⑤⑥", "甲乙丙丁")
_ORDINALS = {
    1: r"\b(?:first|former|top)\b|前者|前面|前一|头一|上面",
    2: r"\b(?:second|two)\b",
    3: r"\b(?:third|three)\b",
    4: r"\b(?:fourth|four)\b",
    LAST: r"\b(?:last|latter|final|bottom)\b|后者|最后|后面|后一|下面",
    MIDDLE: r"\bmiddle\b|中间",
}
_PICKED = re.compile(
    r"(?<![a-z\d.'])(?:([1-9])(?:st|nd|rd|th)?|([b-f]|a(?! [a-z]{3})))(?![a-z\d'])"
    r"|(?:第|方案|选项?|^)([一二三四五六])(?![下直定律般起样])|([①-⑥甲乙丙丁])"
)
_MARK = re.compile(
    r"(?:(?i:option|plan|approach)|方案|选项|選項)\s?([A-F1-9一二三四五六])(?![A-Za-z\d])"
    r"|(?<![A-Za-z\d.])([A-F1-9]|[a-f](?=\)))(?:[)）、：]|[.:](?!\w{2}))|([①-⑥])"
)
_NUMBERED = re.compile(r"(?<![\w.])([1-9])[.、):：）]?\s*$")


@dataclass(frozen=True, slots=True)
class Option:
    span: Span
    number: int
    of: int
    """How many there are."""
    is_marked: bool
    """It has its number or letter written before it."""

    def is_picked_by(self, ordinal: int | None) -> bool:
        return self.number == {LAST: self.of, MIDDLE: (self.of + 1) / 2}.get(ordinal or 0, ordinal)


def ordinal_in(reply: str) -> int | None:
    """The place that "the second", "B" or "最后那个" names. `LAST` and `MIDDLE` depend on the list."""
    return next((place for _, place in _ordinals(re.sub(r"^[1-9][.、)）]\s*(?=\S)", "", reply))), None)


def picks(reply: Prose, offer: Prose) -> list[Span]:
    """The words of a reply that count to something that was offered."""
    found = _ordinals(reply.text[:LONGEST_REPLY])
    offered = options(offer.text, offer.lines[:MOST_LINES]) if found else []
    return [span for span, place in found if any(each.is_picked_by(place) for each in offered)]


def _ordinals(reply: str) -> list[tuple[Span, int]]:
    words = simplify(reply).lower()
    found = [(match.span(), place) for place, pattern in _ORDINALS.items() for match in re.finditer(pattern, words)]
    return sorted(found + [(match.span(), _value(match)) for match in _PICKED.finditer(words)])


def question_number(text: str, start: int) -> int | None:
    """The number that is written just before an answer, or at its start."""
    found = _NUMBERED.search(text[max(start - 6, 0) : start]) or re.match(r"([1-9])[.、)）]", text[start : start + 2])
    return int(found[1]) if found else None


def options(text: str, lines: Sequence[Line]) -> list[Option]:
    """Whatever could be counted: marked stretches, a list's items, headings, and a table's rows and columns."""
    marked = list(_marked(text, lines))
    most = max((number for _, number in marked), default=0)
    found = [Option(span, number, most, is_marked=True) for span, number in marked]
    for group in (group for group in _groups(text, lines) if len(group) > 1):
        found += [Option(span, number, len(group), is_marked=False) for number, span in enumerate(group, 1)]
    return found


def _value(match: re.Match[str]) -> int:
    numeral = match[match.lastindex or 0].lower()
    return next(each.index(numeral) + 1 for each in _NUMERALS if numeral in each)


def _marked(text: str, lines: Sequence[Line]) -> Iterator[tuple[Span, int]]:
    for line in lines:
        if line.marker[:1].isdigit():
            yield (line.start, line.end), int(line.marker.rstrip(".)、）"))
        marks = list(_MARK.finditer(text, line.start, line.end))
        for mark, end in zip(marks, [*(each.start() for each in marks[1:]), line.end], strict=False):
            yield (mark.end(), end), _value(mark)


def _groups(text: str, lines: Sequence[Line]) -> Iterator[list[Span]]:
    runs: dict[tuple[str, int], list[Span]] = defaultdict(list)
    for line in lines:
        if line.kind == "header":
            yield cells(text, line)[1:]
        # A list or a table ends at the first line that is no part of it. Headings run on through their sections.
        for ended in [key for key in runs if key[0] != "heading" and (key[0] != line.kind or key[1] > line.level)]:
            yield runs.pop(ended)
        if line.marker or line.kind in ("row", "heading"):
            runs[line.kind, line.level].append((line.start, line.end))
        elif line.kind == "paragraph" and text.startswith("**", line.start):
            runs["heading", 0].append((line.start, line.end))
    yield from runs.values()
