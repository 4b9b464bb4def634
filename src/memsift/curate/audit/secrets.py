"""Finding the secrets that are already stored, in any column that holds text, and masking them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from memsift.curate.erasure.files import files_holding
from memsift.domain.history import Actor
from memsift.domain.memory import Evidence, Memory
from memsift.domain.source import Part, Passage
from memsift.retain.item import passage_digest
from memsift.retain.journal import Journal
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.store.whole_bank import Cell
from memsift.text.editing import edit_strings, edit_texts
from memsift.text.normalize import digest
from memsift.text.secrets import MASK, Known, find_secrets, is_distinctive, is_secret_name, mask_name, mask_secrets
from memsift.text.words import stem

Record = TypeVar("Record", Memory, Evidence, Passage, Part)

_IDENTIFYING = frozenset({"id", "document_id", "document_ids", "owner", "tags"})


@dataclass(frozen=True)
class Exposure:
    secrets: frozenset[str]
    masked: list[tuple[Cell, Any]]
    """Each cell that holds a secret, with its masked value."""

    @cached_property
    def changes(self) -> dict[str, dict[int, dict[str, Any]]]:
        """By table and key, the fields to change."""
        tables: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        for cell, value in self.masked:
            tables[cell.table].setdefault(cell.key, {})[cell.column] = value
        return tables

    def applied(self, table: str, record: Record) -> Record:
        """The record as it will be once it is masked."""
        fields = self.changes[table].get(record.key, {})
        return (
            replace(record, **{name: each for name, each in fields.items() if hasattr(record, name)})
            if fields
            else record
        )


@dataclass(frozen=True, slots=True)
class Masked:
    count: int = 0
    backups: Sequence[Path] = ()
    """Earlier backups that still hold one of the secrets."""


def expose(cells: Iterable[Cell], known: Iterable[str] = ()) -> Exposure:
    secrets_in = cache(find_secrets)  # Most texts are stored several times over.
    found: dict[int | None, set[str]] = defaultdict(set)
    strings = [(cell, *_read(cell)) for cell in cells]
    for cell, texts, fields in strings:
        found[cell.memory].update(fields, *map(secrets_in, texts))
    secrets = frozenset(known).union(*found.values())
    everywhere = Known(filter(is_distinctive, secrets))
    repeats = cache(lambda text: any(everywhere.spans(text)))
    masked = []
    for cell, texts, fields in strings if secrets else ():
        own = found[cell.memory] if cell.memory and cell.column == "entities" else set()
        if fields or own or any(secrets_in(text) or repeats(text) for text in texts):
            masked.append((cell, _masked(cell, Known(own), everywhere)))
    return Exposure(secrets, [(cell, value) for cell, value in masked if value != cell.value])


def mask_stored(services: Services, bank_id: str, actor: Actor) -> Masked:
    """Mask a bank's stored secrets, as a separate action that cannot be undone and leaves no copy in the files."""
    with journaled(services, bank_id, "mask", actor) as journal:
        cells = journal.tx.whole_bank.cells
        exposure = expose(cells(journal.bank.key))
        _overwrite(journal, exposure)
        journal.consolidate()
        # Masking has just written the old text to history, so mask that too.
        history = (cell for cell in cells(journal.bank.key) if cell.table == "changes")
        _overwrite(journal, expose(history, exposure.secrets))
    services.indexes.forget(journal.bank.key)
    stem.cache_clear()
    services.store.scrub()
    backups = [backup.path for backup in services.backups.all()]
    return Masked(len(exposure.secrets), files_holding(backups, exposure.secrets, services.store.path))


def _read(cell: Cell) -> tuple[list[str], list[str]]:
    """A cell's strings, and the values of any fields whose names mark them as secrets."""
    texts, fields = [], []

    def note(text: str) -> str:
        # An id is often random, and is a secret only if its format says so.
        texts.extend([text] if cell.column not in _IDENTIFYING or mask_name(text) != text else [])
        return text

    def note_field(name: str, value: str) -> str:
        if _is_secret_field(cell, name, value):
            fields.append(value)
        return value

    (edit_texts if _is_source(cell) else edit_strings)(cell.value, note, note_field)
    return texts, fields


def _masked(cell: Cell, own: Known, everywhere: Known) -> Any:
    def mask(text: str) -> str:
        masked = mask_secrets(mask_secrets(text, own) if own.values else text, everywhere)
        # Two names that differ only in their secrets must stay distinct.
        return f"{masked}-{digest(text)[:4]}" if masked != text and cell.column in _IDENTIFYING else masked

    def mask_field(name: str, value: str) -> str:
        return MASK if _is_secret_field(cell, name, value) else value

    return (edit_texts if _is_source(cell) else edit_strings)(cell.value, mask, mask_field)


def _is_source(cell: Cell) -> bool:
    return (cell.table, cell.column) == ("parts", "text")


def _is_secret_field(cell: Cell, name: str, value: str) -> bool:
    return (cell.column == "metadata" or _is_source(cell)) and value not in ("", MASK) and is_secret_name(name)


def _overwrite(journal: Journal, exposure: Exposure) -> None:
    tx = journal.tx
    for key, fields in exposure.changes["memories"].items():
        if memory := tx.memories.get(key):
            journal.follow_source(memory, "a secret was masked", **fields)
    for cell, value in exposure.masked:
        if (cell.table, cell.column) == ("passages", "text") and (passage := tx.passages.get(cell.key)):
            tx.passages.update(cell.key, text=value, digest=passage_digest(passage.role, value))
        elif cell.table != "memories":
            tx.whole_bank.overwrite(cell, value)
