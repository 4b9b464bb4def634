"""Tables in a file's text. Each row is written out with its column names, so that a memory of it stands alone."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import islice, zip_longest

from memsift.text.secrets import MASK, mask_secrets

Row = Sequence[str]

# A fenced block is matched only to be passed over: a table in it is an example.
_TABLE = re.compile(r"^```(?s:.*?)(?:^```|\Z)|(?P<rows>^\|.*\|(?:[ \t]*\n\|.*\|)+)[ \t]*$", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-*:?")
# A year may be a column name.
_VALUE = re.compile(rf"(?!(?:19|20)\d\d$)[\W_]*\d[\W\d_]*|.*(?:@|://).*|{re.escape(MASK)}")
_LONGEST_NAME = 80
_FEWEST_COLUMNS = 3  # A table of two columns is often a form, with the names in the first.
_SAMPLE_ROWS = 50


def as_table(rows: Iterable[Row]) -> str:
    """Format rows as a Markdown table, as the other converters do."""
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows if any(map(str.strip, row))]
    width = max(map(len, cells), default=0)
    return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in cells)


def read_csv(text: str) -> str:
    """Convert CSV to a Markdown table. Text that is not CSV is returned unchanged."""
    body = re.sub(r"\Asep=.\n", "", text)  # Excel's way to name the separator.
    try:
        separator = max("\t;|,", key=lambda mark: _regularity(body, mark))
        rows = list(_rows(body, separator, strict=True))
    except csv.Error:
        return text
    return as_table(rows) if max(map(len, rows), default=0) > 1 else text


def _rows(text: str, separator: str, *, strict: bool = False) -> Iterator[Row]:
    return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """Score a separator by how many sample rows get the same number of cells. `csv.Sniffer` is misled by a title."""
    widths = Counter(map(len, islice(_rows(text, separator), _SAMPLE_ROWS)))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def with_rows_named(text: str) -> str:
    if not any(found["rows"] for found in _TABLE.finditer(text)):
        return text
    # Mask first, since only the table form shows that a whole column is secret.
    return _TABLE.sub(_written_out, mask_secrets(text))


def _written_out(table: re.Match[str]) -> str:
    """Rewrite each row with its column names, from the first row over half full. Rows above that are titles."""
    rows = [cells for line in (table["rows"] or "").split("\n") if not all(map(_RULE.fullmatch, cells := _cells(line)))]
    filled = [sum(map(bool, row)) for row in rows]
    if (widest := max(filled, default=0)) < _FEWEST_COLUMNS:
        return table[0]
    top = next(at for at, count in enumerate(filled) if count > widest / 2)
    names, *body = rows[top:]
    is_named_already = all(": " in name for name in names if name)
    if not body or is_named_already or any(len(name) > _LONGEST_NAME or _VALUE.fullmatch(name) for name in names):
        return table[0]
    lines = [_line([], title) for title in rows[:top]]
    return "\n".join([*lines, *(_line(names, row) for row in body if row != names)])


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(line.rstrip())[1:-1]]


def _line(names: Row, row: Row) -> str:
    pairs = [(name.strip("*:： "), cell) for name, cell in zip_longest(names, row, fillvalue="") if cell]
    # The first bar keeps a row that begins in lower case from being taken for the rest of the line above.
    return f"| {' | '.join(f'{name}: {cell}' if name and len(pairs) > 1 else cell for name, cell in pairs)} |"
