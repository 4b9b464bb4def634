"""Changing lines of Markdown files, and backing up any memory file."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from memsift.agents.common.files import write_text
from memsift.agents.doctor.files import read_text, repository_of
from memsift.agents.doctor.markdown import BOM, split_lines
from memsift.agents.doctor.records import MemoryFile
from memsift.domain.errors import InvalidError, MemsiftError
from memsift.text.normalize import digest


@dataclass(frozen=True, slots=True)
class LineChange:
    """New text for some lines of a file."""

    file: str
    first: int
    last: int
    text: str
    relies_on: str | None = None
    """The file that has the entry's pair."""


@dataclass(slots=True)
class FixResult:
    written: list[Path] = field(default_factory=list)
    backups: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def lines_of(text: str, first: int, last: int) -> str:
    """The lines with their ends, counted from 1."""
    return "".join(split_lines(text)[first - 1 : last])


def without_sentence(text: str, sentence: str) -> str | None:
    """The lines without a sentence that they may wrap, or None if it is not there just once."""
    words = r"\s+".join(map(re.escape, sentence.split()))
    left, count = re.subn(rf"[ \t]*{words}(?=\s*\Z)|{words}\s*", "", text)
    return left if count == 1 else None


def apply_changes(
    files: Sequence[MemoryFile], changes: Sequence[LineChange], backups: Path, now: datetime
) -> FixResult:
    """Make the changes, except in a file that is no longer as it was examined."""
    named, result = {file.name: file for file in files}, FixResult()
    for name in dict.fromkeys(change.file for change in changes):
        own = [change for change in changes if change.file == name]
        try:
            for needed in {name, *(change.relies_on for change in own if change.relies_on)}:
                is_ours = needed != name and (Path(needed) in result.written or named[needed].format == "hermes")
                if not is_ours and read_text(Path(needed)) != named[needed].text:
                    raise InvalidError(f"{needed} changed meanwhile; run the doctor again")
            # Written in place, which keeps its mode, owner and links.
            with Path(name).open("r+b") as target:
                result.backups.append(back_up(Path(name), named[name].text, [backups], now))
                target.write(_changed(named[name].text, own).encode())
                target.truncate()
            result.written.append(Path(name))
        except (MemsiftError, OSError) as error:
            result.skipped.append(f"{name} was left as it is: {getattr(error, 'strerror', error)}")
    return result


def back_up(path: Path, text: str, folders: Sequence[Path], now: datetime) -> Path:
    """Save the text in the first of the folders that is in no repository, since it may hold a secret."""
    outside = (each for each in (*folders, Path(tempfile.gettempdir())) if not repository_of(each.resolve()))
    if (folder := next(outside, None)) is None:
        raise InvalidError("there is no folder for its backup outside a repository; set TMPDIR to one")
    origin = "" if folder == path.parent else f".{digest(str(path))[:8]}"
    backup = folder / f"{path.name}.{now:%Y%m%dT%H%M%S.%f}{origin}.bak"
    write_text(backup, text)
    return backup


def _changed(text: str, changes: Sequence[LineChange]) -> str:
    lines = split_lines(text)
    for change in sorted(changes, key=lambda change: -change.first):
        lines[change.first - 1 : change.last] = [change.text]
    return BOM * text.startswith(BOM) + "".join(lines)
