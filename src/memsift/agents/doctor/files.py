"""Reading memory files from disk, and finding the repositories that hold them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from memsift.agents.doctor.records import LONGEST_FILE, Loading, MemoryFile
from memsift.domain.errors import InvalidError, MemsiftError, TooLargeError

_OTHERS_CODE = {"node_modules", "vendor", "third_party", "site-packages", "venv", "target", "build", "dist"}


def read_text(path: Path) -> str:
    """The text with its line ends and any byte-order mark."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            text = file.read(LONGEST_FILE + 1)
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 with no byte-order mark decodes as UTF-8 with a NUL after each letter.
        raise InvalidError(f"{path} is not UTF-8 text, so its agent cannot read it either; save it as UTF-8")
    if len(text) > LONGEST_FILE:
        raise TooLargeError(f"{path} is longer than {LONGEST_FILE:,} characters, which is the most the doctor reads")
    return text


def read_markdown(path: Path, agent: str | None, scope: Path | str = "", loading: Loading = "always") -> MemoryFile:
    """A file that cannot be read is returned empty, with a warning, so that the others are still checked."""
    file = MemoryFile(str(path), "", agents=(agent,) if agent else (), scope=str(scope), loading=loading)
    try:
        return replace(file, text=read_text(path), modified_at=datetime.fromtimestamp(path.stat().st_mtime, UTC))
    except MemsiftError as error:
        return replace(file, warnings=(f"It was not checked: {error}.",))


def truncated(file: MemoryFile, start: int, end: int, why: str) -> MemoryFile:
    """The file, with a warning that its agent does not load the text from offset `start` to `end`."""
    lost = file.text[start:end]
    if not lost.strip():
        return file
    first = file.text.count("\n", 0, end - len(lost.lstrip())) + 1
    last = first + lost.strip().count("\n")
    lines = f"line {first}" if first == last else f"lines {first}-{last}"
    return replace(file, unread_lines=(first, last), warnings=(f"{file.agents[0]} never sees {lines}: {why}",))


def existing(*paths: Path) -> list[Path]:
    return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 - Path.is_file raises if it may not look.


def repository_of(folder: Path) -> Path | None:
    """The top folder of the git repository that holds a folder."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def folders_of(repository: Path) -> Iterator[Path]:
    """A repository's folders, parents first, without hidden ones, dependencies and other repositories."""
    for folder, children, _ in os.walk(repository):
        yield Path(folder)
        own = (name for name in children if not name.startswith(".") and name not in _OTHERS_CODE)
        children[:] = sorted(name for name in own if not os.path.lexists(Path(folder, name, ".git")))
