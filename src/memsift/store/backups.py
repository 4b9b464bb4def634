"""The backup folder: copies of the store, and the ledger of erasures that a restore must apply again."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal
from uuid import uuid4

from filelock import FileLock, Timeout

from memsift.domain.errors import NotFoundError, StoreError
from memsift.store.database import Database

Occasion = Literal["manual", "daily", "migration", "bulk", "replaced", "moved"]
STORE_FILE, LEDGER = "memsift.db", "erasures.jsonl"
_SCRATCH = "memsift-unfinished-"
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_NAME = re.compile(r"memsift-(\d{8}T\d{6}\.\d{6}Z)-([a-z]+)\.db")


@contextmanager
def _claimed(folder: Path, timeout: float = -1) -> Iterator[Path]:
    """Holds a lock that ends with the process, and deletes the folder afterwards."""
    lock = folder.with_suffix(".lock")
    held = FileLock(lock, timeout, mode=0o600)
    held.acquire()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        held.release()
        lock.unlink(missing_ok=True)


@dataclass(frozen=True, slots=True)
class Backup:
    path: Path
    occasion: str
    taken_at: datetime
    size: int


@dataclass(frozen=True, slots=True)
class Backups:
    store: Database
    folder: Path
    kept: int

    def create(self, occasion: Occasion, now: datetime) -> Backup:
        path = self.folder / f"memsift-{now.astimezone(UTC):{_STAMP}}-{occasion}.db"
        with self.scratch() as unfinished:
            self.store.copy_to(unfinished)
            unfinished.replace(path)
            return Backup(path, occasion, now, path.stat().st_size)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty file for a copy in the making. It is here so that a crash leaves no copy in the home folder."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.drop_unfinished()
            with _claimed(self.folder / f"{_SCRATCH}{uuid4().hex}") as folder:
                folder.mkdir(mode=0o700)
                (folder / STORE_FILE).touch(mode=0o600)
                yield folder / STORE_FILE
        except OSError as error:
            raise StoreError(f"cannot write a backup in {self.folder}: {error.strerror}") from error

    def create_automatic(self, occasion: Occasion, now: datetime) -> Backup | None:
        """Take one unless they are turned off, and drop the oldest of its kind. Those asked for are never dropped."""
        if not self.kept:
            return None
        backup = self.create(occasion, now)
        others = [found.path for found in self.all() if found.occasion == occasion and found.path != backup.path]
        for path in others[self.kept - 1 :]:
            path.unlink(missing_ok=True)
        return backup

    def named(self, name: str) -> Backup:
        """One of those in the folder, by its name or its path."""
        for backup in self.all():
            if backup.path == self.folder / name:
                return backup
        raise NotFoundError("Backup", name)

    def delete(self, name: str) -> Backup:
        backup = self.named(name)
        try:
            backup.path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"cannot delete {backup.path}: {error.strerror}") from error
        return backup

    def purge(self) -> list[Path]:
        """Delete every backup. The ledger stays."""
        paths = [backup.path for backup in self.all()]
        for path in paths:
            path.unlink(missing_ok=True)
        return paths

    def drop_unfinished(self) -> None:
        """Delete the copies that a crash left. One that is still being made is locked."""
        for folder in {path.with_suffix("") for path in self.folder.glob(f"{_SCRATCH}*")}:
            with suppress(Timeout, OSError), _claimed(folder, timeout=0):
                pass

    def all(self) -> list[Backup]:
        """Newest first."""
        found = []
        for path in sorted(self.folder.glob("memsift-*.db"), reverse=True):
            if name := _NAME.fullmatch(path.name):
                # A newer one may have just pushed it out, and a name that a person gave may be of no real day.
                with suppress(FileNotFoundError, ValueError):
                    taken_at = datetime.strptime(name[1], _STAMP).replace(tzinfo=UTC)
                    found.append(Backup(path, name[2], taken_at, path.stat().st_size))
        return found

    def append_to_ledger(self, line: str) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self.ledger, "a", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
                file.write(f"\n{line}\n")  # A line that a crash cut short must not run into this one.
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise StoreError(f"cannot write the ledger of erasures in {self.folder}: {error.strerror}") from error

    @property
    def ledger(self) -> Path:
        return self.folder / LEDGER
