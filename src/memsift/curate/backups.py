"""Restoring a backup, without bringing back what was erased after it."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from memsift.curate.erasure import ledger
from memsift.curate.erasure.erase import erase_again
from memsift.curate.keys import carry_over
from memsift.curate.loss import confirm_store
from memsift.domain.errors import InvalidError, NotFoundError, StoreError
from memsift.domain.selection import Page, Paging
from memsift.services import Services
from memsift.store import sqlite
from memsift.store.backups import LEDGER
from memsift.store.backups import Backup as Backup
from memsift.store.store import Store

_NO_TABLES = 4096
"""The size of a database that would open as a new, empty store."""


@dataclass(frozen=True, slots=True)
class Restored:
    replaced: Backup
    erasures: int
    unreadable: int
    """How many lines of the ledger could not be applied."""


@dataclass(frozen=True, slots=True)
class LostMemory:
    bank_id: str
    id: str
    text: str
    in_backup: bool
    """The backup has the memory with another text or state, so only the change is lost."""


@dataclass(frozen=True, slots=True)
class Losses:
    banks: list[str]
    memories: Page[LostMemory]


def preview_restore(services: Services, path: Path, paging: Paging) -> Losses:
    """The banks and facts that a restore would lose. Nothing changes."""
    _require_backup(services, path)
    banks, memories = [], []
    with (
        services.backups.scratch() as copy,
        closing(_open_copy(path, copy)) as backup,
        backup.read() as then,
        services.store.read() as now,
    ):
        for bank in now.banks.page().items:
            earlier = then.banks.find(bank.id)
            kept = then.memories.versions(earlier.key) if earlier else {}
            banks += [] if earlier else [bank.id]
            memories += [
                LostMemory(bank.id, memory_id, text, memory_id in kept)
                for memory_id, (text, state) in now.memories.versions(bank.key).items()
                if kept.get(memory_id) != (text, state)
            ]
    return Losses(banks, paging.of(memories))


def restore(services: Services, path: Path) -> Restored:
    """Restore a backup. It is prepared in a scratch copy, so a failure leaves the store unchanged."""
    _require_backup(services, path)
    with services.store.paused(), services.backups.scratch() as prepared:
        # A backup folder that was moved here has brought its own ledger.
        ours, brought = ledger.read(services.backups.ledger), ledger.read(path.with_name(LEDGER))
        foreign = [entry for entry in brought.entries if entry not in ours.entries]
        erasures = _prepare(services, path, prepared, sorted([*ours.entries, *foreign], key=lambda entry: entry.at))
        for entry in foreign:
            services.backups.append_to_ledger(entry.model_dump_json())
        replaced = services.backups.create("replaced", services.clock())
        services.store.database.replace_with(prepared)
        services.indexes.forget()
        services.recalled.clear()
    confirm_store(services)
    services.worker.wake()
    services.store.scrub()
    return Restored(replaced, erasures, max(ours.unreadable, brought.unreadable))


def _require_backup(services: Services, path: Path) -> None:
    if not os.path.isfile(path):  # noqa: PTH113 - `Path` raises on a name that is too long.
        raise NotFoundError("Backup", path)
    if path.stat().st_size <= _NO_TABLES or (services.store.path and path.samefile(services.store.path)):
        raise InvalidError(f"{path} is not a backup")


def _open_copy(backup: Path, copy: Path) -> Store:
    """Open a copy of a backup. Opening a store migrates it, which must not happen to the backup itself."""
    try:
        sqlite.copy(backup, copy)
        return Store(copy)
    except StoreError as error:
        raise InvalidError(f"{backup} is not a usable backup: {error.__cause__ or error}") from error


def _prepare(services: Services, backup: Path, copy: Path, entries: list[ledger.LedgerEntry]) -> int:
    with closing(_open_copy(backup, copy)) as store:
        applied = 0
        for entry in entries:
            with store.write() as tx:
                applied += erase_again(tx, entry)
        carry_over(services, store, backup)
        with store.write() as tx:
            tx.banks.start_generation()
        store.database.scrub()
    return applied
