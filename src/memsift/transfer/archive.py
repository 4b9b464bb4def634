"""The ZIP archive of an export. Entries are read into memory and never unpacked, which prevents path traversal."""

import json
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, Any, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import BaseModel, NonNegativeInt
from pydantic_core import to_json

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.transfer.bundle import Lenient, Name, checked

MANIFEST = "manifest.json"
_VERSION = 1
"""The archive format. Raise it with any change that an older release would read wrongly."""
LARGEST_FILE = 512 << 20
LARGEST_CONTENT = 1 << 30

_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class Own(BaseModel):
    """memsift's part of the manifest."""

    version: int = _VERSION
    tables: dict[Name, NonNegativeInt] = {}
    """The row count of each table. Empty unless the archive is of a whole bank."""
    skipped: dict[Name, NonNegativeInt] = {}


class ArchiveManifest(Lenient):
    schema_version: int
    source_bank_id: Name
    exported_at: datetime | None = None
    archive_type: Literal["bank", "documents"] = "documents"
    document_count: int = 0
    fact_count: int = 0
    observation_count: int = 0
    invalidated_memory_count: int = 0
    mental_model_count: int = 0
    knowledge_page_count: int = 0
    directive_count: int = 0
    webhook_count: int = 0
    attachment_count: int = 0
    memsift: Own | None = None


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = ZipFile(file)
        except _DAMAGE:
            raise InvalidError("the file is not a ZIP archive, or it is cut short") from None
        entries = self._zip.infolist()
        if sum(entry.file_size for entry in entries) > LARGEST_CONTENT:
            raise TooLargeError(f"the archive expands to more than {LARGEST_CONTENT >> 20} MB")
        # Only these two compression methods can be stopped at the size that an entry declares.
        if any(entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise InvalidError("the archive has a password or an unusual compression; zip it again with neither")
        # An archive that was unpacked and zipped again has a folder around it.
        manifests = [name for name in self._zip.namelist() if name.rpartition("/")[2] == MANIFEST]
        if not manifests:
            raise InvalidError(f"the archive has no {MANIFEST}, so it is no export; unpack it and import the folder")
        root = min(manifests, key=len).removesuffix(MANIFEST)
        self._entries = {each.filename.removeprefix(root): each for each in entries if each.filename.startswith(root)}
        self.manifest = _manifest(self.json(MANIFEST))

    def names(self, folder: str) -> list[str]:
        return sorted(name for name in self._entries if name.startswith(f"{folder}/") and name.endswith(".json"))

    def json(self, name: str) -> Any:
        return _parsed(self._bytes(name), name)

    def rows(self, name: str) -> list[Any]:
        """The rows of a JSON array entry, or none if the entry is missing."""
        rows = self.json(name) if name in self._entries else []
        if not isinstance(rows, list):
            raise InvalidError(f"{name}: expected a JSON array")
        return rows

    def lines(self, name: str) -> Iterator[tuple[str, Any]]:
        """The location and value of each line of a JSON Lines entry, or none if the entry is missing."""
        for number, line in enumerate(self._bytes(name).splitlines() if name in self._entries else [], 1):
            if line.strip():
                yield (where := f"{name}, line {number}"), _parsed(line, where)

    def _bytes(self, name: str) -> bytes:
        if name not in self._entries:
            raise InvalidError(f"the archive is incomplete: it has no {name}")
        try:
            with self._zip.open(entry := self._entries[name]) as stream:
                return stream.read(entry.file_size + 1)
        except _DAMAGE:
            raise InvalidError(f"{name}: this entry of the archive is damaged") from None


class Packer:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file, "w", ZIP_DEFLATED)

    def json(self, name: str, value: Any) -> None:
        self._zip.writestr(name, to_json(value, exclude_none=True))

    def lines(self, name: str, rows: Iterable[Any]) -> int:
        count = 0
        with self._zip.open(name, "w") as stream:
            for row in rows:
                stream.write(to_json(row) + b"\n")
                count += 1
        return count

    def close(self, manifest: ArchiveManifest) -> None:
        self.json(MANIFEST, manifest)
        self._zip.close()


def _manifest(given: Any) -> ArchiveManifest:
    if not isinstance(given, dict) or "schema_version" not in given:
        raise InvalidError(f"{MANIFEST}: it is not the manifest of an export from memsift or Hindsight")
    own = given.get("memsift")
    if given["schema_version"] != 1 or (isinstance(own, dict) and own.get("version") != _VERSION):
        raise InvalidError(f"{MANIFEST}: the archive is of a version that this memsift cannot read; upgrade memsift")
    return checked(ArchiveManifest, given, MANIFEST)


def _parsed(data: bytes, where: str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise InvalidError(f"{where}: it is not valid JSON") from None
