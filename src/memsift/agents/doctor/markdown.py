"""The entries of a Markdown memory file: its paragraphs, list items and table rows, each with its headings."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from memsift.agents.doctor.records import Entry, EntryHistory, MemoryFile
from memsift.text.hermes_memory import written_entries
from memsift.text.markdown import BOLD_LEVEL, Line, lines, plain
from memsift.text.secrets import MASK, Masker

BOM = "\ufeff"
FRONT_MATTER = re.compile(r"\A\ufeff?---[ \t]*\r?\n(?=[\w-]+:).*?^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
COMMENT = re.compile(r"^[ \t]*<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE)

_NO_SECRET = (
    r"\W{0,3}(?:[A-Za-z][a-z]+-[a-z]+|[A-Z][A-Za-z]{1,4}\d[a-z]?|(?i:(?:my|your|test|dev|example)?[-_]?"
    r"(?:password|passwd|pass|secret|test|example|changeme|postgres|token)(?:123\d{0,3})?))\W{0,3}"
)
_LINE_START = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
_LEAD_IN = BOLD_LEVEL + 1
_UNDERLINE = re.compile(r"[ \t]*\n(?:(={3,})|-{3,})[ \t]*$", re.MULTILINE)
_SUPERSEDED = re.compile(r"status: superseded[^\n>]*-->\s*(?:[-*] )?")  # OpenClaw keeps old preferences, so marked.


def masker_for(files: Sequence[MemoryFile]) -> Masker:
    masker = Masker()
    for file in files:
        for text in written_entries(file.text) if file.format == "hermes" else [file.text]:
            masker.read(text)
    return masker


def split_lines(text: str) -> list[str]:
    """The lines with their ends, without a byte-order mark."""
    return _LINE_START.split(text.removeprefix(BOM))


def masked(text: str, masker: Masker) -> str:
    """The text with its secrets masked and every line still in its place."""
    for secret in (each for each in masker.secrets if _LINE_START.search(each)):
        text = text.replace(secret, re.sub(r"[^\r\n]+", MASK, secret))
    whole = masker.mask(text)
    if len(split_lines(whole)) == len(split_lines(text)):
        return whole
    return "".join(masker.mask(line) for line in split_lines(text))


def read_entries(file: MemoryFile, masker: Masker) -> dict[Entry, bool]:
    """Each entry, and whether it holds a secret.

    Headings, code, comments and front matter state no facts, so a line of them is an entry only if it holds a secret.
    """
    shown, written = split_lines(masked(file.text, masker)), split_lines(file.text)
    text = "\n".join(line.rstrip("\r\n") for line in shown)
    secret = {number for number, pair in enumerate(zip(shown, written, strict=True), 1) if _hides_secret(*pair)}
    found = {} if file.loading == "log" else dict(_prose(file, text))
    loose = secret.difference(*(range(first, last + 1) for first, last in found))
    for first in (number for number in loose if number - 1 not in loose):
        last = next(number for number in range(first, len(shown) + 1) if number + 1 not in loose)
        found[first, last] = Entry(file.name, 0, "\n".join(line.strip() for line in shown[first - 1 : last]))
    history = EntryHistory(seen_at=file.modified_at)
    return {
        replace(entry, index=index, lines=span, history=history): not secret.isdisjoint(range(span[0], span[1] + 1))
        for index, (span, entry) in enumerate(sorted(found.items()))
    }


def _hides_secret(shown: str, written: str) -> bool:
    """Masking errs on the safe side. A sample password, a compound word or a name like Neo4j is no finding."""
    harmless = _NO_SECRET.join(map(re.escape, shown.split(MASK)))
    return shown != written and not re.fullmatch(harmless, written)


def _prose(file: MemoryFile, text: str) -> Iterator[tuple[tuple[int, int], Entry]]:
    superseded = {match.end() for match in _SUPERSEDED.finditer(text)}
    for pattern in (FRONT_MATTER, COMMENT):
        text = pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)
    starts = [0, *(match.end() for match in re.finditer("\n", text))]
    found = [line for each in lines(text) if (line := _with_markup_read(text, each))]
    # A file with a fixed name is titled for its project, and any other is named for its subject.
    stem = PurePath(file.name).stem
    has_fixed_name = stem.partition(".")[0].isupper()
    has_title = has_fixed_name and sum(line.kind == "heading" and line.level == 1 for line in found) == 1
    above = {} if has_fixed_name else {0: re.sub(r"[-_\d]+", " ", stem)}
    for line, following in zip(found, [*found[1:], None], strict=False):
        words = " ".join(text[line.start : line.end].split())
        depth = line.level if line.kind == "heading" else _LEAD_IN + (line.level if line.kind == "item" else 1)
        above = {at: each for at, each in above.items() if at < (_LEAD_IN if line.kind == "paragraph" else depth)}
        if line.kind in ("paragraph", "item", "row", "quote") and line.start not in superseded:
            is_parent = line.kind == "item" and bool(
                following and following.kind == "item" and following.level > line.level
            )
            entry = Entry(
                file.name,
                0,
                words,
                headings=tuple(above.values()),
                is_numbered=line.marker[:1].isdigit(),
                has_children=is_parent,
            )
            yield (bisect_right(starts, line.start), bisect_right(starts, line.end - 1)), entry
        if line.kind == "item" or (line.kind == "heading" and not (has_title and line.level == 1)):
            above[depth] = plain(words)
        elif line.kind == "paragraph" and plain(words).endswith((":", "：")):
            above[_LEAD_IN] = plain(words)


def _with_markup_read(text: str, line: Line) -> Line | None:
    """Reads underlined headings and drops indented code, which `lines` takes for prose, as they are in a chat."""
    if line.kind != "paragraph":
        return line
    if text.startswith(("    ", "\t"), text.rfind("\n", 0, line.start) + 1):
        return None
    underline = _UNDERLINE.match(text, line.end)
    is_heading = underline and not text[line.start : line.end].endswith((".", "。"))
    return replace(line, kind="heading", level=1 if underline[1] else 2) if underline and is_heading else line
