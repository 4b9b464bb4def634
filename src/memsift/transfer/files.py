"""Detecting what a path holds, and reading it. This runs on the caller's machine, and never writes there."""

import json
import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.text.hermes_memory import entries
from memsift.text.normalize import clean
from memsift.text.transcripts import normalise_lines
from memsift.transfer.archive import LARGEST_FILE, MANIFEST, Archive
from memsift.transfer.bundle import Bundle, Note, checked
from memsift.transfer.hermes import read_database
from memsift.transfer.records import read_records

_LARGEST_TEXT = 256 << 20

_SQLITE_START = b"SQLite format 3\0"
_NOTES = (".md", ".markdown", ".txt", ".text")
_RECORDS = (".jsonl", ".ndjson")
_DATABASES = ("memory_store.db", "state.db")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w -]*:.{0,5000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_READABLE = "an export's .zip, Hermes's databases, .jsonl, .json, .md and .txt files, and folders"


def is_archive(path: Path) -> bool:
    """Whether the file is a ZIP archive. Its magic number counts only if it has no suffix: a .docx is a ZIP too."""
    return path.is_file() and (path.suffix.lower() == ".zip" if path.suffix else _start(path).startswith(b"PK\3\4"))


def check_archive(path: Path) -> None:
    """Refuse a wrong file before it is uploaded."""
    if path.stat().st_size > LARGEST_FILE:
        raise TooLargeError(f"{path}: an archive may be at most {LARGEST_FILE >> 20} MB")
    with path.open("rb") as file:
        Archive(file)


def is_unpacked_archive(path: Path) -> bool:
    """Whether the folder is an unpacked export, as some browsers make of a download."""
    return (path / MANIFEST).is_file() and b'"schema_version"' in (path / MANIFEST).read_bytes()


def repack(folder: Path, file: IO[bytes]) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in _files_in(folder):
            archive.write(path, path.relative_to(folder))


def read_path(path: Path, encoding: str | None, progress: Callable[[int, int], object]) -> Bundle:
    """Read a file or a folder as a bundle. `progress` is called with the number of files read and the total."""
    bundle = Bundle()
    if not path.is_dir():
        paths = [path]
    elif not (paths := _hermes_files(path)):
        found = list(_files_in(path))
        paths = [each for each in found if each.suffix.lower() in (*_NOTES, *_RECORDS)]
        bundle.skipped["a file that is not text, Markdown or JSON Lines"] += len(found) - len(paths)
    for number, each in enumerate(paths, 1):
        bundle.extend(_read_file(each, encoding))
        progress(number, len(paths))
    if not bundle.notes and not any(bundle.facts()):
        raise InvalidError(f"{path}: there is nothing in it to import")
    return bundle


def _hermes_files(folder: Path) -> list[Path]:
    """The memory files of a Hermes home folder. Its other Markdown files are skills and prompts."""
    paths = [folder / "memories" / "MEMORY.md", folder / "memories" / "USER.md", *(folder / n for n in _DATABASES)]
    return [path for path in paths if path.is_file()]


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.is_file())


def _read_file(path: Path, encoding: str | None) -> Bundle:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InvalidError(f"{path}: " + ("it is not a regular file" if path.exists() else "no such file or folder"))
    if _start(path) == _SQLITE_START:
        return read_database(path)
    if suffix in (".db", ".sqlite", ".sqlite3"):
        raise InvalidError(f"{path}: it is not a SQLite database, or it is damaged")
    if suffix not in (*_NOTES, *_RECORDS, ".json", ""):
        raise InvalidError(f"{path}: memsift cannot read {suffix} files; it imports {_READABLE}")
    # The whole path, since two folders may each have a notes.md, and a file replaces the document of its name.
    text, document_id = _text(path, encoding), clean(path.resolve().as_posix())
    if suffix in (*_RECORDS, ".json"):
        return read_records(text, str(path), document_id)
    about = {"document_id": document_id, "said_at": datetime.fromtimestamp(path.stat().st_mtime, UTC)}
    if front := _FRONT_MATTER.match(text):
        text, about["context"] = text[front.end() :], front[1]
    # A text without Hermes's separators is a single entry.
    bundle = Bundle(notes=[checked(Note, about | {"content": entry}, str(path)) for entry in entries(text)])
    bundle.skipped["an empty file"] += not bundle.notes
    return bundle


def _text(path: Path, encoding: str | None) -> str:
    if path.stat().st_size > _LARGEST_TEXT:
        raise TooLargeError(f"{path}: a text file may be at most {_LARGEST_TEXT >> 20} MB; split it")
    data = path.read_bytes()
    encoding = encoding or json.detect_encoding(data)  # Detects UTF-8, 16 or 32 from the first bytes.
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InvalidError(f"--encoding: there is no text encoding named '{encoding}'") from None
    except UnicodeError:
        remedy = "save it as UTF-8, or name its encoding, such as --encoding gb18030, big5 or cp1252"
        raise InvalidError(f"{path}: it is not {encoding.upper()} text; {remedy}") from None
    if "\0" in (text := text.rstrip("\0\x1a")):
        raise InvalidError(f"{path}: it holds NUL bytes, so it is binary, or UTF-16 that needs --encoding utf-16-le")
    return normalise_lines(text)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_START))
