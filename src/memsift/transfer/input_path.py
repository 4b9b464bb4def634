"""A file or folder to import, on disk or inside a ZIP. It is only ever read."""

import json
import os
import re
import shutil
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Self, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.domain.json import Json
from memsift.text.normalize import clean
from memsift.text.transcripts import normalise_lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LARGEST_TEXT = 256 << 20
LARGEST_TRANSCRIPT = 4 << 30
LARGEST_UNZIPPED = 32 << 30
MOST_EXPANSION = 200
"""How many times its own size a large ZIP may expand to. Transcripts reach about 10."""

_HEAD = 256 << 10
_ZSTD_START = b"\x28\xb5\x2f\xfd"
_UNDECODED = re.compile("[\udc80-\udcff]")
_DAMAGE = (BadZipFile, zlib.error, zstd.ZstdError, EOFError, NotImplementedError)


class ZipFolder:
    """A ZIP's entries, by the paths that they would have if it were a folder."""

    def __init__(self, path: Path, archive: ZipFile) -> None:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        most = min(LARGEST_UNZIPPED, max(LARGEST_TEXT, MOST_EXPANSION * path.stat().st_size))
        if sum(entry.file_size for entry in entries) > most:
            raise TooLargeError(f"{path}: it expands to more than {most >> 20} MB; unpack it and import the folder")
        # Only these two compression methods can be stopped at the size that an entry declares.
        if any(entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise InvalidError(f"{path}: it has a password or an unusual compression; unpack it and import the folder")
        self.archive = archive
        self.files: dict[Path, ZipInfo] = {}
        self.folders: dict[Path, set[Path]] = defaultdict(set, {path: set()})
        for entry in entries:
            inside = path
            for name in re.split(r"[/\\:]", entry.filename)[:100]:
                if name not in ("", ".", ".."):
                    self.folders[inside].add(inside / name)
                    inside /= name
            self.files[inside] = entry


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """What the files of one import share. It compares by identity, so nothing cached by path outlives its import."""

    home: Path
    """memsift's home folder, which records the names of projects."""
    encoding: str | None = None


@dataclass(frozen=True)
class InputPath:
    path: Path
    """Absolute, with links left as they are."""
    options: ReadOptions
    zipped: ZipFolder | None = None

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=self.path / name)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.parent)

    @property
    def document_id(self) -> str:
        """The whole path, since two folders may each have a notes.md, and a file replaces the document of its name."""
        return clean(self.path.resolve().as_posix())

    # Path.is_dir and Path.is_file would raise where this user may not look.
    def is_folder(self) -> bool:
        return self.path in self.zipped.folders if self.zipped else os.path.isdir(self.path)  # noqa: PTH112

    def is_file(self) -> bool:
        return self.path in self.zipped.files if self.zipped else os.path.isfile(self.path)  # noqa: PTH113

    def children(self) -> list[Self]:
        if not self.is_folder():
            return []
        paths = self.zipped.folders[self.path] if self.zipped else self.path.iterdir()
        return [replace(self, path=path) for path in sorted(paths)]

    def glob(self, *patterns: str) -> list[Self]:
        """The files that match any pattern. A `*` stays within one name."""
        files = []
        for pattern in patterns:
            found = [self]
            for step in pattern.split("/"):
                found = [child for each in found for child in each.children() if fnmatchcase(child.name, step)]
            files += [each for each in found if each.is_file()]
        return files

    def modified_at(self) -> datetime | None:
        if not self.zipped:
            return datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
        try:
            return datetime(*self.zipped.files[self.path].date_time).astimezone(UTC)
        except ValueError:
            return None

    @cached_property
    def start(self) -> bytes:
        with self._open() as stream:
            return stream.read(_HEAD)

    @cached_property
    def head(self) -> str:
        """The start of the text, by which a reader recognises its format."""
        return normalise_lines(self.start.decode(self._encoding, "replace")).lstrip()

    def is_database(self) -> bool:
        return self.start.startswith(b"SQLite format 3\0")

    def has_keys(self, *keys: str) -> bool:
        """Whether the file is JSON with keys that match all these patterns near its start, at any depth."""
        return self.head.startswith(("{", "[")) and all(re.search(rf'"{key}"\s*:', self.head) for key in keys)

    def first_line(self) -> Json:
        """The object on the first line of a JSON Lines file, or an empty one."""
        return json_object(self.head.partition("\n")[0]) or {}

    def text(self) -> str:
        with self._open() as stream:
            data = stream.read(LARGEST_TEXT + 1)
        if len(data) > LARGEST_TEXT:
            raise TooLargeError(f"{self}: a text file may be at most {LARGEST_TEXT >> 20} MB; split it")
        try:
            text = data.decode(self._encoding).rstrip("\0\x1a")
        except UnicodeError:
            remedy = "save it as UTF-8, or name its encoding, such as --encoding gb18030, big5 or cp1252"
            raise InvalidError(f"{self}: it is not {self._encoding.upper()} text; {remedy}") from None
        if "\0" in text:
            raise InvalidError(
                f"{self}: it holds NUL bytes, so it is binary, or UTF-16 that needs --encoding utf-16-le"
            )
        return normalise_lines(text)

    def lines(self, warnings: list[str]) -> Iterator[Json]:
        """Stream the objects of a JSON Lines log. Its last line may be half written; other damage is a warning."""
        damaged, number, size, is_cut = [], 0, 0, False
        with self._open() as stream, TextIOWrapper(stream, self._encoding, "surrogateescape") as text:
            while line := text.readline(LARGEST_TEXT):
                number, size, is_cut = number + 1, size + len(line), not line.endswith("\n")
                if size > LARGEST_TRANSCRIPT:
                    raise TooLargeError(f"{self}: a transcript may be at most {LARGEST_TRANSCRIPT >> 30} GB")
                found = json_object(line.strip("\ufeff\0\x1a \t\n") or "{}")
                if found is None or (not line.isascii() and _UNDECODED.search(line)):
                    damaged.append(number)
                elif found:
                    yield found
        if is_cut and damaged[-1:] == [number]:
            damaged.pop()
        if 2 * len(damaged) > number:
            raise InvalidError(f"{self}: most of its lines are not JSON objects; import the file as it was written")
        if damaged:
            lines = ", ".join(map(str, damaged[:5])) + (f" and {len(damaged) - 5} more" if damaged[5:] else "")
            warnings.append(f"{self}: skipped what is not a JSON object in {self._encoding.upper()}: line {lines}")

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A path that SQLite can open. A zipped database is unpacked, with its log, into a private temporary folder."""
        if not self.zipped:
            yield self.path
            return
        with TemporaryDirectory() as folder:
            for each in filter(InputPath.is_file, (self, self.parent / f"{self.name}-wal")):
                with each._open() as source, Path(folder, each.name).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
            yield Path(folder, self.name)

    @property
    def _encoding(self) -> str:
        """The one that was named, or else UTF-8, 16 or 32, as the first bytes show."""
        return self.options.encoding or json.detect_encoding(self.start)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed if it is named and written as Zstandard."""
        zipped = self.zipped
        try:
            with zipped.archive.open(zipped.files[self.path]) if zipped else self.path.open("rb") as stream:
                is_compressed = self.suffix == ".zst" and stream.read(len(_ZSTD_START)) == _ZSTD_START
                stream.seek(0)
                yield cast("IO[bytes]", zstd.ZstdFile(stream)) if is_compressed else stream
        except _DAMAGE:
            raise InvalidError(f"{self}: its compressed data is damaged or cut short") from None
        except UnicodeError:
            raise InvalidError(f"{self}: its text is cut short, or is in another encoding") from None


def decompressed(data: bytes, longest: int) -> bytes:
    """At most so many bytes of a Zstandard frame, or none if it is damaged."""
    try:
        return zstd.ZstdDecompressor().decompress(data, longest)
    except zstd.ZstdError:
        return b""


def json_object(line: str | bytes) -> Json | None:
    try:
        found = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
