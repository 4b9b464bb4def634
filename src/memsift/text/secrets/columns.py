"""Secrets in a table, whose only cue is their column's heading: Markdown, CSV, or pasted from a spreadsheet."""

import re
from collections.abc import Iterator

from memsift.text.secrets.cues import Kind, kind_of_name, may_hold_cue
from memsift.text.secrets.spans import Span
from memsift.text.secrets.values import Shape, shape_of

_LINE = re.compile(r"[^\r\n]+")
_CELLS = {
    "|": re.compile(r"(?:^\|?|\|) *+((?:\\\||[^|])*+)"),
    "\t": re.compile(r"(?:^|(?<=\t)) *+([^\t]*+)"),
    **{mark: re.compile(rf'(?:^|(?<={mark})) *+(?:"((?:[^"]|"")*+)"|([^{mark}]*+))') for mark in ",;"},
}
_HEADING = re.compile(r"(?:[\w#%$?&/:. -]|\([\w%$/ ]*\)|（\w*）){0,40}")
_PLAIN_SHARE = 0.8  # A wide table may have a long or odd heading here and there.
_MOST_WORDS = 6
_MOST_ODD_ROWS = 3  # Consecutive. A cell may span lines, but after this many the table has ended.


def column_spans(text: str) -> Iterator[Span]:
    if "\n" not in text.strip().replace("\r", "\n") or not may_hold_cue(text):
        return
    mark, width, odd_rows = "", 0, 0
    secret: dict[int, Kind] = {}
    for line in _LINE.finditer(text):
        cells = _cells(line, mark) if secret else []
        if secret and len(cells) == width:
            odd_rows = 0
            yield from (cells[at] for at, kind in secret.items() if _is_secret(text[slice(*cells[at])], kind, at))
        elif heading := _heading(line):
            (mark, width, secret), odd_rows = heading, 0
        elif (odd_rows := odd_rows + 1) > _MOST_ODD_ROWS:
            secret = {}


def _heading(line: re.Match[str]) -> tuple[str, int, dict[int, Kind]] | None:
    """Parse a header row into its separator, its number of columns, and the columns that hold secrets."""
    mark = next((mark for mark in "|\t" if mark in line[0]), max(",;", key=line[0].count))
    if mark not in line[0] or not may_hold_cue(line[0]) or (mark in ",;" and _reads_as_code_or_prose(line[0])):
        return None
    names = [line.string[start:end].strip("*` ") for start, end in _cells(line, mark)]
    plain = {at: name for at, name in enumerate(names) if _HEADING.fullmatch(name)}
    if len(plain) < _PLAIN_SHARE * len(names) or (mark == "|" and not line[0].lstrip().startswith("|")):
        return None
    kinds = {at: kind_of_name(name) for at, name in plain.items()}
    secret = {at: kind for at, kind in kinds.items() if kind and kind.is_field}
    if mark in ",;" and f"{mark} " in line[0]:  # Code and prose list names in this way too.
        secret = {at: kind._replace(stated=kind.loose) for at, kind in secret.items()}
    return (mark, len(names), secret) if secret else None


def _reads_as_code_or_prose(line: str) -> bool:
    return line[0].isspace() or line.rstrip().endswith((".", "。", "?", ":")) or line.startswith(("import ", "from "))


def _cells(line: re.Match[str], mark: str) -> list[Span]:
    spans = (cell.span(cell.lastindex or 0) for cell in _CELLS[mark].finditer(line[0]))
    return [(line.start() + start, line.start() + start + len(line[0][start:end].rstrip())) for start, end in spans]


def _is_secret(cell: str, kind: Kind, column: int) -> bool:
    """Whether a cell is a secret. The first column needs more evidence, since it may hold row labels."""
    least = kind.loose if column == 0 else kind.stated
    token = cell.strip("`")
    if len(token) < kind.min_length or not token.isascii() or not token.strip("-:"):
        return False
    if " " in token:  # A password with a space in it, or a remark such as "ask Ines" or "see the vault".
        shapes = [shape_of(word) for word in token.split()]
        return max(shapes) >= Shape.MIXED or (least <= Shape.WORD <= shapes[0] and len(shapes) <= _MOST_WORDS)
    return shape_of(token) >= least
