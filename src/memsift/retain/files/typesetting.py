"""Rebuilding sentences and paragraphs from the glyphs and lines of a PDF."""

import re
import unicodedata
from statistics import quantiles

_GLYPHS = re.compile("[\u2e80-\u2fdf\ufb00-\ufb06]")  # Fonts give radicals for Chinese characters, and ligatures.
_BROKEN_WORD = re.compile(
    r"(?<![\w-])([A-Za-z]++)\ufffe(?=[a-z]++(?![\w-]))"
)  # PDFium's mark for a line's last hyphen.
_ENDS_A_SENTENCE = re.compile(r"[.!?。！？][\"'”’)）」]*$")
_STANDS_ALONE = re.compile(r"[•·▪◦*-]\s|\d+$|\(?\d{1,2}[.)、）]\s*\D")  # A list's item, or a page number.
_NARROWEST_COLUMN = 36
_FULL = 0.75


def as_prose(text: str) -> str:
    """Join each line that fills the column, and ends no sentence, to the next. A short last line ends a paragraph."""
    text = _GLYPHS.sub(lambda glyph: unicodedata.normalize("NFKC", glyph[0]), text)
    text = _BROKEN_WORD.sub(r"\1", text).replace("\ufffe", "-")
    lines = [(found[1].rstrip(), found[2]) for found in re.finditer(r"(\S.*)(\s*)", text)]
    widths = [_width(line) for line, _ in lines]
    full = max(_NARROWEST_COLUMN, _FULL * quantiles(widths, n=10, method="inclusive")[-1]) if len(lines) > 1 else 0
    pieces = []
    for (line, gap), width, (following, _) in zip(lines, widths, [*lines[1:], ("", "")], strict=False):
        if following and width >= full and not _ENDS_A_SENTENCE.search(line) and not _STANDS_ALONE.match(following):
            pieces += [line, "" if line.endswith("-") or _width(line[-1] + following[0]) > 2 else " "]
        elif following and width < full and _ENDS_A_SENTENCE.search(line):
            pieces += [line, "\n\n"]
        else:
            pieces += [line, "\n" * min(gap.count("\n"), 2)]
    return "".join(pieces)


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
