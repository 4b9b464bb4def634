"""Reading the headings and lists of Markdown or plain text."""

import re
from dataclasses import dataclass, replace

from memsift.text.sentences import sentence_spans

_HEADING = re.compile(r"(?:(?P<level>#{1,6})\s+(?P<title>.+)|\*\*(?P<bold>[^*]{1,60})\*\*[:：]?)")
_BULLET = re.compile(r"(?:[-*+•]\s+(?:\[[ xX]\]\s+)?|\d{1,2}(?:[.)]\s+|[、）]\s*))")
_EMPHASIS = re.compile(r"(?<![\w*/])\*\*(?=\w)([^*\n]+)\*\*|(?<=[^\x00-\x7f])\*\*([^*\n]+)\*\*")
_WORD = re.compile(r"[^\W_]")
_WRAPPED_AT = 60


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    """Without its bullet, its hashes or its marks of emphasis."""
    heading: str = ""
    """The headings that it stands under, and the introduction of its list."""
    introduces: bool = False
    """It is the heading of a later line."""


def outline(text: str) -> list[Line]:
    lines: list[Line] = []
    headings: dict[int, int] = {}  # From depth to a place in `lines`.
    introduction: list[int] = []
    for raw in _unwrapped(text):
        heading, bullet = _HEADING.fullmatch(raw), _BULLET.match(raw)
        if heading:
            depth = len(heading["level"] or "#######")
            headings = {above: place for above, place in headings.items() if above < depth}
            raw = heading["title"] or heading["bold"]
        if not bullet:
            introduction = []
        above = [*headings.values(), *introduction]
        for place in above:
            lines[place] = replace(lines[place], introduces=True)
        words = _EMPHASIS.sub(r"\1\2", raw[bullet.end() if bullet else 0 :]).strip()
        lines.append(Line(words, " / ".join(title(lines[place].text) for place in above)))
        if heading:
            headings[depth] = len(lines) - 1
        elif words.endswith((":", "：")):
            introduction = [len(lines) - 1]
    return lines


def title(text: str) -> str:
    """Only a line's last sentence introduces what follows: "We met on Monday. Decisions:"."""
    spans = sentence_spans(text, len(text))
    return text[spans[-1][0] :].rstrip(":： ") if spans else ""


def _unwrapped(text: str) -> list[str]:
    """The lines that hold words, with those joined that only wrap a long line of prose."""
    lines: list[list[str]] = []
    previous = ""
    for line in map(str.strip, text.split("\n")):
        if len(previous) >= _WRAPPED_AT and line[:1].islower() and _WORD.search(previous):
            lines[-1].append(line)
        elif _WORD.search(line):
            lines.append([line])
        previous = line if _WORD.search(line) else ""
    return [" ".join(parts) for parts in lines]
