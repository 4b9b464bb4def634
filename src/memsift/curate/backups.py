"""Restoring a backup, without bringing back what was erased after it."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from memsift.curate.erasure import ledger
from memsift.curate.erasure.erase import erase_again
from memsift.domain.errors import InvalidError, NotFoundError, StoreError
from memsift.services import Services
from memsift.store import sqlite
from memsift.store.backups import Backup
from memsift.store.store import Store


@dataclass(frozen=True, slots=True)
class Restored:
    replaced: Backup
    erasures: int


def restore(services: Services, path: Path) -> Restored:
    """The backup is made ready apart, so a failure leaves the store as it was."""
    if not path.is_file():
        raise NotFoundError("Backup", path)
    if path.stat().st_size == 0 or path.samefile(services.store.path):
        raise InvalidError(f"{path} is not a backup")
    with services.store.paused(), tempfile.TemporaryDirectory(dir=services.settings.home) as scratch:
        prepared = Path(scratch) / "restoring.db"
        try:
            sqlite.copy(path, prepared)
            store = Store(prepared)
        except StoreError as error:
            raise InvalidError(f"{path} is not a usable backup: {error.__cause__ or error}") from error
        with closing(store):
            erasures = 0
            for entry in ledger.read(services.backups):
                with store.write() as tx:
                    erasures += erase_again(tx, entry)
            store.scrub()
        replaced = services.backups.create("replaced", services.clock())
        sqlite.copy(prepared, services.store.path)
        services.indexes.forget()
        services.recalled.clear()
        services.store.scrub()
    services.worker.wake()
    return Restored(replaced, erasures)
