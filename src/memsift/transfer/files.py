"""Finding the files under a path, and choosing each one's reader. This runs on the caller's machine."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.transfer.archive import LARGEST_FILE, MANIFEST, Archive
from memsift.transfer.bundle import Bundle
from memsift.transfer.input_path import InputPath, ReadOptions, ZipFolder
from memsift.transfer.readers import READERS, hermes, notes, records

UNKNOWN_FORMAT = "a file that is not text, Markdown or JSON Lines"

_HIDDEN_TO_READ = {reader.hidden for reader in READERS}
_NEVER_READ = ("node_modules", "__MACOSX")
_ARCHIVED_DOCUMENT = re.compile(r"(?:[^/]+/)?(?:documents/\d+\.json|memsift/notes\.jsonl|observations\.json)")
_READABLE = "agents' transcripts, exports, .jsonl, .json, .md and .txt files, and folders and ZIPs of them"


def is_archive(path: Path) -> bool:
    """Whether the path is an export of memsift's or Hindsight's, zipped or unpacked as some browsers leave it."""
    if path.is_dir():
        return (path / MANIFEST).is_file() and b'"schema_version"' in (path / MANIFEST).read_bytes()
    if not _is_zip(path):
        return False
    with _open_zip(path) as archive:
        return any(map(_ARCHIVED_DOCUMENT.fullmatch, archive.namelist()))


def check_archive(path: Path) -> None:
    """Refuse a wrong file before it is uploaded."""
    if path.stat().st_size > LARGEST_FILE:
        raise TooLargeError(f"{path}: an archive may be at most {LARGEST_FILE >> 20} MB")
    with path.open("rb") as file:
        Archive(file)


def repack(folder: Path, file: IO[bytes]) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*.json*")):
            if path.is_file() and not any(name.startswith(".") for name in path.relative_to(folder).parts):
                archive.write(path, path.relative_to(folder))


@contextmanager
def opened(path: Path, options: ReadOptions) -> Iterator[InputPath]:
    """The path, to be read. A ZIP is opened as a folder."""
    try:
        "a".encode(options.encoding or "utf-8")
    except LookupError:
        raise InvalidError(f"--encoding: there is no text encoding named '{options.encoding}'") from None
    if not path.is_file() and not path.is_dir():
        raise InvalidError(f"{path}: " + ("it is not a regular file" if path.exists() else "no such file or folder"))
    root = InputPath(Path(os.path.abspath(path)), options)  # noqa: PTH100, since resolving would follow links
    if _is_zip(path):
        with _open_zip(path) as archive:
            yield replace(root, zipped=ZipFolder(root.path, archive))
    else:
        yield root


def files_under(folder: InputPath, warnings: list[str]) -> Iterator[InputPath]:
    """The files to try. In a folder that a program owns, only those that its reader names."""
    try:
        owned = next((files for reader in READERS if (files := reader.files_in(folder)) is not None), None)
        children = folder.children() if owned is None else []
    except OSError as error:
        warnings.append(f"{error.filename}: {error.strerror}; {folder} was skipped")
        return
    yield from owned or []
    for child in children:
        if child.name in _NEVER_READ or (child.name.startswith(".") and child.name not in _HIDDEN_TO_READ):
            continue
        if child.is_file():
            yield child
        elif child.is_folder() and (child.zipped or child.name in _HIDDEN_TO_READ or not child.path.is_symlink()):
            yield from files_under(child, warnings)


def read_found(file: InputPath) -> Bundle:
    """Read a file that was found in a folder. One of no known format is only counted."""
    bundle = _recognised(file)
    if bundle is None:
        bundle = Bundle()
        bundle.skipped[UNKNOWN_FORMAT] += 1
        bundle.warnings += (
            [f"{file}: a ZIP is read only when it is the path to import"] if file.suffix == ".zip" else []
        )
    return bundle


def read_named(file: InputPath) -> Bundle:
    """Read a file that the user named, and so vouched for: any JSON, any database, and text with no suffix."""
    if (bundle := _recognised(file)) is not None:
        return bundle
    if file.is_database():
        return hermes.read(file)
    if file.suffix in (".db", ".sqlite", ".sqlite3"):
        raise InvalidError(f"{file}: it is not a SQLite database, or it is damaged")
    if file.suffix not in (".json", ""):
        raise InvalidError(f"{file}: memsift cannot read {file.suffix} files; it imports {_READABLE}")
    return records.read(file) if file.suffix else notes.read(file)


def _recognised(file: InputPath) -> Bundle | None:
    file = replace(file)  # A copy, so that the start of the file, which it caches, is not held for the whole import.
    return next((reader.read(file) for reader in READERS if reader.recognises(file)), None)


def _is_zip(path: Path) -> bool:
    """The magic number counts only if there is no suffix: a .docx is a ZIP too."""
    if path.suffix or not path.is_file():
        return path.suffix.lower() == ".zip" and path.is_file()
    with path.open("rb") as file:
        return file.read(4) == b"PK\3\4"


def _open_zip(path: Path) -> ZipFile:
    try:
        return ZipFile(path)
    except (BadZipFile, ValueError, NotImplementedError):
        raise InvalidError(f"{path}: the file is not a ZIP archive, or it is cut short") from None
