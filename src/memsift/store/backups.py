"""The backup folder: copies of the store, and the ledger of erasures that a restore must apply again."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from memsift.domain.errors import StoreError
from memsift.store import sqlite

Occasion = Literal["manual", "daily", "migration", "bulk", "replaced"]
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_NAME = re.compile(r"memsift-(\d{8}T\d{6}\.\d{6}Z)-([a-z]+)\.db")


@dataclass(frozen=True, slots=True)
class Backup:
    path: Path
    occasion: str
    taken_at: datetime
    size: int


@dataclass(frozen=True, slots=True)
class Backups:
    store: Path
    folder: Path
    kept: int

    def create(self, occasion: Occasion, now: datetime) -> Backup:
        path = self.folder / f"memsift-{now.astimezone(UTC):{_STAMP}}-{occasion}.db"
        unfinished = path.with_suffix(".partial")
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            unfinished.touch(mode=0o600)
            sqlite.copy(self.store, unfinished)
            sqlite.seal(unfinished)
            unfinished.replace(path)
        except OSError as error:
            raise StoreError(f"cannot write a backup in {self.folder}: {error.strerror}") from error
        finally:
            if self.folder.is_dir():
                unfinished.unlink(missing_ok=True)
        return Backup(path, occasion, now, path.stat().st_size)

    def create_automatic(self, occasion: Occasion, now: datetime) -> Backup | None:
        """Take one unless they are turned off, and drop the oldest of its kind. Those asked for are never dropped."""
        if not self.kept:
            return None
        backup = self.create(occasion, now)
        for old in [found for found in self.all() if found.occasion == occasion][self.kept :]:
            old.path.unlink()
        return backup

    def all(self) -> list[Backup]:
        """Newest first."""
        named = ((path, _NAME.fullmatch(path.name)) for path in sorted(self.folder.glob("memsift-*.db"), reverse=True))
        return [
            Backup(path, name[2], datetime.strptime(name[1], _STAMP).replace(tzinfo=UTC), path.stat().st_size)
            for path, name in named
            if name
        ]

    def append_to_ledger(self, line: str) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.ledger.open("a", encoding="utf-8") as file:
                file.write(f"\n{line}\n")  # A line that a crash cut short must not run into this one.
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise StoreError(f"cannot write the ledger of erasures in {self.folder}: {error.strerror}") from error

    @property
    def ledger(self) -> Path:
        return self.folder / "erasures.jsonl"
