"""Cutting text into paragraphs and sentences."""

import re
from collections.abc import Iterator

from memsift.text.normalize import HAN

Span = tuple[int, int]

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_END = re.compile(
    rf"""
    \n | \[erased\]
    | [。！？；]+[」』”’）]*
    | (?<![.!?])[.!?]+["'”’)]*(?=\s|[{HAN}])
    """,
    re.VERBOSE,
)
# A full stop after a title, an initial or a list number ends nothing.
_ABBREVIATION = re.compile(
    r"(?:\b(?:(?i:mrs?|ms|dr|prof|st|mt|jr|sr|vs|e\.g|i\.e|approx|dept|fig)|No|Inc|Ltd|Co|Corp)"
    r"|(?<![\w+#/-])[A-Z](?=\. [A-Z])|\b[A-Za-z]\.[A-Za-z]|^\s*\d{1,2})\.(?!\.)"
)
_PAUSES = (re.compile(r"\n\s*\n"), re.compile(r"[\n。！？]|[.!?]\s"), re.compile(r"[，；、]|[,;]\s"), re.compile(r"\s"))


def paragraphs(text: str, longest: int) -> list[str]:
    return [piece for paragraph in _BLANK_LINE.split(text) for piece in pieces(paragraph, longest)]


def pieces(text: str, longest: int) -> list[str]:
    """Split a text into pieces of at most `longest` characters, each at the strongest pause in its second half."""
    return [text[start:end] for start, end in _limited(text, (0, len(text)), longest)]


def sentence_spans(text: str, longest: int) -> list[Span]:
    spans: list[Span] = []
    start = 0
    for end in _END.finditer(text):
        if not (_abbreviates(text, start, end) or _is_wrapped(text, start, end)):
            spans += _limited(text, (start, end.end()), longest)
            start = end.end()
    return [*spans, *_limited(text, (start, len(text)), longest)]


def _abbreviates(text: str, start: int, end: re.Match[str]) -> bool:
    if end[0] != ".":
        return False
    offset = max(start, end.start() - 8)
    nearby = text[offset : end.end() + 2]
    return any(offset + match.end() == end.end() for match in _ABBREVIATION.finditer(nearby))


def _is_wrapped(text: str, start: int, end: re.Match[str]) -> bool:
    """Whether a line break only wraps a long line of prose."""
    following = text[end.end() : end.end() + 1]
    long_line = end.start() - start >= 60 and "\n" not in text[end.start() - 60 : end.start()]
    return end[0] == "\n" and long_line and following.islower()


def _limited(text: str, span: Span, longest: int) -> Iterator[Span]:
    start, end = span
    while start < end:
        cut = end if end - start <= longest else _last_pause(text, start + longest // 2, start + longest)
        piece = text[start:cut]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(stripped)
        start = cut


def _last_pause(text: str, earliest: int, latest: int) -> int:
    for pause in _PAUSES:
        if ends := [match.end() for match in pause.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
