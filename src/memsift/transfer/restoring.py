"""Restoring a whole bank from an archive's tables, row for row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from memsift.curate.erasure import ledger
from memsift.curate.erasure.erase import erase_again
from memsift.domain.bank import NOBODY, Bank
from memsift.domain.config import BankConfig
from memsift.domain.errors import ConflictError, InvalidError
from memsift.domain.job import Job
from memsift.domain.json import Json
from memsift.domain.memory import STATES
from memsift.domain.selection import MemoryFilter
from memsift.store.portable import Row, checked_row
from memsift.store.store import Transaction
from memsift.transfer.archive import Archive
from memsift.transfer.bundle import ERASED_HERE, Names, Tally, checked
from memsift.transfer.packing import unpack_settings

BANK = "memsift/bank.json"


class Origin(BaseModel):
    """The archived bank's identity: its salt, owners and fingerprint."""

    salt: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    owners: Names = []
    """The owners that release 0.1.0 listed. While there was only one, it also saw memories that had no owner."""
    bank_fingerprint: str
    """The bank's identifier in the ledger of erasures."""


@dataclass(frozen=True, slots=True)
class Dump:
    origin: Origin
    name: str | None
    settings: Json
    tables: dict[str, list[Row]]


def entry_of(table: str) -> str:
    return f"memsift/tables/{table}.jsonl"


def is_blank(tx: Transaction, bank: Bank) -> bool:
    """Whether the bank can adopt another's salt, because it holds nothing that was hashed with its own."""
    return not (
        tx.mental_models.page(bank.key).total
        or tx.documents.count(bank.key)
        or tx.rulings.in_force(bank.key)
        or tx.erasures.of(bank.key)
    )


def origin_of(archive: Archive) -> Origin | None:
    """The archived bank's salt and fingerprint. None unless the archive is of a whole memsift bank."""
    own = archive.manifest.memsift
    return checked(Origin, archive.json(BANK), BANK) if own and own.tables else None


def read(archive: Archive, origin: Origin) -> Dump:
    tables = {}
    for table, count in (archive.manifest.memsift.tables if archive.manifest.memsift else {}).items():
        tables[table] = [checked_row(table, row, where) for where, row in archive.lines(entry_of(table))]
        if (found := len(tables[table])) != count:
            raise InvalidError(f"the archive is incomplete: it lists {count} rows of {table} and holds {found}")
    own = unpack_settings(archive)
    BankConfig.of(own.settings)
    return Dump(origin, own.name, _with_sharing(own.settings, origin.owners), tables)


def _with_sharing(settings: Json, owners: list[str]) -> Json:
    aliases = settings.get("owner_aliases", {})
    people = {aliases.get(name, name) for name in (NOBODY, *owners)} - {NOBODY}
    if len(people) != 1 or not owners:
        return settings
    return settings | {"owner_aliases": aliases | dict.fromkeys([NOBODY, *owners], people.pop())}


def load(tx: Transaction, bank: Bank, dump: Dump, tally: Tally, now: datetime, *, settings: bool) -> Bank:
    if not is_blank(tx, bank):
        raise ConflictError("the bank was written to while the archive was being read; import it again")
    if settings:
        tally.settings = sorted(dump.settings.keys() - bank.overrides.keys())
        name = dump.name if dump.name and bank.name == bank.id else bank.name
        bank = replace(bank, name=name, overrides=dump.settings | bank.overrides)
    bank = replace(bank, salt=dump.origin.salt, revision=bank.revision + 1)
    own = {name: getattr(bank, name) for name in ("name", "overrides", "salt", "revision")}
    tx.banks.update(bank.key, **own, updated_at=now)
    # Passages that were unprocessed when the archive was made need a new job.
    is_waiting = any(row["job"] for row in dump.tables.get("passages", []))
    job = tx.jobs.add(Job.new(bank.key, "batch_retain", now, is_bulk=True)) if is_waiting else None
    tx.whole_bank.load(bank, dump.tables, job.key if job else None)
    _count(tx, bank, tally, now)
    return bank


def erase_since(tx: Transaction, bank: Bank, theirs: Iterable[ledger.LedgerEntry], tally: Tally, now: datetime) -> bool:
    """Apply what the archive's bank has erased since, even if that bank is gone. False if there was nothing."""
    here = {"bank_id": bank.id, "bank_fingerprint": ledger.bank_fingerprint(bank)}
    applied = [entry for entry in theirs if erase_again(tx, entry.model_copy(update=here))]
    before = tally.kept
    _count(tx, bank, tally, now)
    tally.skipped[ERASED_HERE] += before - tally.kept
    return bool(applied)


def _count(tx: Transaction, bank: Bank, tally: Tally, now: datetime) -> None:
    states = tx.memories.count_by("state", bank.key, MemoryFilter(states=STATES), now)
    tally.kept = sum(states.values())
    tally.retired = tally.kept - states.get("valid", 0)
