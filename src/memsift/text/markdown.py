"""Parsing Markdown or plain text into lines, as spans of that text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memsift.text.normalize import HAN, count_tokens
from memsift.text.sentences import Span
from memsift.text.words import STOP_WORDS

LineKind = Literal["paragraph", "item", "heading", "header", "row", "quote", "code"]
"""`header` is the first row of a table."""

# People indent prose, and draw a rule under a sentence, without meaning code or a heading.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "lheading", "reference", "inline"])
_MARKER = re.compile(r"\s*(?:>\s*)*(?:#{1,6}\s+)?(?P<bullet>[-*+•]\s+(?:\[[ xX]\]\s+)?|\d{1,2}(?:[.)]\s+|[、）]\s*))?")
_BOLD_LINE = re.compile(r"\*\*[^*]{1,80}\*\*[:：]?")
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*/])\*\*(?=[^\s*/])|(?<=[^\s*/])\*\*(?![A-Za-z0-9*/])")
_BREAK_IN_HAN = re.compile(rf"(?<=[{HAN}，、])[ \t]*\n\s*(?=[{HAN}])")
_WORD = re.compile(r"[^\W_]")
_FULL_STOPS = tuple(".!?。！？")
_KINDS: dict[str, LineKind] = {"heading_open": "heading", "blockquote_open": "quote", "list_item_open": "item"}
BOLD_LEVEL = 7
SHORTEST_WRAPPED, WRAPPED = 7, 15  # In tokens, of about four letters.


@dataclass(frozen=True, slots=True)
class Line:
    """A heading, a list item, a table row, a code block, or a line of prose with its wrapped continuation."""

    kind: LineKind
    start: int
    """The offset after the line's bullet or hashes."""
    end: int
    marker: str = ""
    """The line's bullet or number."""
    level: int = 0
    """A heading's level, or a list item's nesting depth."""


def lines(text: str) -> list[Line]:
    """The lines that contain words, in order."""
    offsets = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
    found = (
        line
        for kind, level, first, last in _blocks(_PARSER.parse(text.replace("\r", " ")))
        for line in _lines_of(
            text, kind, level, [(start, end - 1) for start, end in pairwise(offsets[first : last + 1])]
        )
    )
    return [line for line in found if _WORD.search(text, line.start, line.end)]


def plain(text: str) -> str:
    """The text on one line, without emphasis marks."""
    return " ".join(_EMPHASIS.sub("", _BREAK_IN_HAN.sub("", text)).split())


def cells(text: str, row: Line) -> list[Span]:
    """A table row's cells, empty ones included."""
    bars = [bar.start() for bar in re.compile(r"(?<!\\)\|").finditer(text, row.start, row.end)]
    edges = dict.fromkeys([row.start if bars[:1] == [row.start] else row.start - 1, *bars, row.end])
    return [(start + 1, end) for start, end in pairwise(edges) if start + 1 < row.end]


def _blocks(tokens: Sequence[Token]) -> Iterator[tuple[LineKind, int, int, int]]:
    """The kind, level and range of lines of each innermost block."""
    around: list[Token] = []
    for token in tokens:
        inside = [each.type for each in around]
        if token.map and token.type == "fence":
            yield "code", 0, token.map[0] + 1, token.map[0] + 1 + len(token.content.rstrip("\n").split("\n"))
        elif token.map and token.type == "tr_open":
            yield "header" if "thead_open" in inside else "row", 0, token.map[0], token.map[1]
        elif token.map and token.type == "inline" and "tr_open" not in inside:
            kind: LineKind = next((each for name, each in _KINDS.items() if name in inside), "paragraph")
            level = int(around[-1].tag[1]) if kind == "heading" else inside.count("list_item_open")
            yield kind, level, token.map[0], token.map[1]
        around = [*around, token] if token.nesting > 0 else around[:-1] if token.nesting < 0 else around


def _lines_of(text: str, kind: LineKind, level: int, spans: list[Span]) -> Iterator[Line]:
    if kind == "code":
        yield from [Line(kind, spans[0][0], spans[-1][1])] if spans else []
        return
    punctuated = text[slice(*spans[-1])].rstrip().endswith(_FULL_STOPS)
    held: Line | None = None
    before = ""
    for start, end in spans:
        marker = _MARKER.match(text, start, end)
        is_indented = text[start:end][:1].isspace()
        start, bullet = (marker.end(), marker["bullet"] or "") if marker else (start, "")
        words = text[start:end].rstrip()
        if held and not bullet and _is_wrapped(before, words, punctuated=punctuated):
            held = Line(held.kind, held.start, start + len(words), held.marker, held.level)
        else:
            yield from [held] if held else []
            is_title = kind == "paragraph" and not bullet and _BOLD_LINE.fullmatch(words)
            own: LineKind = "heading" if is_title else "item" if bullet and kind == "paragraph" else kind
            depth = BOLD_LEVEL if is_title else level or int(own == "item")
            if own == "item" and not bullet:  # A further line belongs under its item, or else ends the list.
                own, depth = ("item", depth + 1) if is_indented else ("paragraph", 0)
            held = Line(own, start, start + len(words), bullet.strip(), depth)
        before = words
    yield from [held] if held else []


def _is_wrapped(line: str, following: str, *, punctuated: bool) -> bool:
    """Whether a line break only wraps a sentence. `punctuated` says that its paragraph ends with a full stop."""
    if not line or line.endswith((*_FULL_STOPS, ":", "：", ";", "；", "**")):
        return False
    last, size = line.rsplit(maxsplit=1)[-1], count_tokens(line)
    if line.endswith((",", "，", "、")) or (size >= SHORTEST_WRAPPED and last in {*STOP_WORDS, "never", "always"}):
        return True
    goes_on = following[:1].islower()
    return (goes_on and punctuated and size >= SHORTEST_WRAPPED) or ((goes_on or punctuated) and size >= WRAPPED)
