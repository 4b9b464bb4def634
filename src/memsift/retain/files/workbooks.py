"""A spreadsheet as text. markitdown is not used: it turns 007 into 7, and a phone number into 1.380014e+10."""

import re
from datetime import datetime, time
from io import BytesIO
from typing import Any

from memsift.retain.files.tables import as_table

_PERCENT = re.compile(r"[0#.]+%")
_PADDED = re.compile(r"0{2,}")


def read_workbook(data: bytes) -> str:
    """A table for each sheet, using the cached results of formulas."""
    import openpyxl  # type: ignore[import-untyped]

    sheets = []
    for sheet in openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong size, and the rows past it would be lost.
        if table := as_table(map(_filled, sheet.iter_rows())):
            sheets.append(f"## {sheet.title}\n{table}")
    return "\n\n".join(sheets)


def _filled(row: tuple[Any, ...]) -> list[str]:
    cells = [_shown(cell.value, cell.number_format or "") for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _shown(value: object, number_format: str) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        if _PERCENT.fullmatch(number_format):
            return f"{value * 100:.15g}%"
        digits = f"{value:.15g}" if isinstance(value, float) else str(value)  # A spreadsheet shows at most 15 digits.
        return digits.zfill(len(number_format)) if _PADDED.fullmatch(number_format) else digits
    return "" if value is None else str(value)
