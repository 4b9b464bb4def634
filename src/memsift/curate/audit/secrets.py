"""Finding the secrets that are already stored, in any column that holds text, and masking them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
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
from memsift.text.secrets import Masker, mask_field, mask_name
from memsift.text.words import stem

Record = TypeVar("Record", Memory, Evidence, Passage, Part)

_IDENTIFYING = frozenset({"id", "document_id", "document_ids", "owner", "tags"})


@dataclass(frozen=True)
class Exposure:
    secrets: frozenset[str]
    masked: list[tuple[Cell, Any]]
    """Each cell that holds a secret, with its masked value."""
    replacements: dict[str, str]
    """The masked form of each string that holds a secret."""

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


class _ChangedError(Exception):
    """Raised to roll back a masking whose cells were changed after they were read."""


def expose(cells: Iterable[Cell]) -> Exposure:
    masker = Masker(distinctive_only=True)
    by_memory: dict[int | None, set[str]] = defaultdict(set)
    strings = [(cell, *_read(cell, masker)) for cell in cells]
    for cell, texts, fields in strings:
        by_memory[cell.memory].update(fields, *map(masker.secrets_in, texts))
    secrets = frozenset(masker.secrets)
    has_known = cache(masker.has_known)  # Most texts are stored several times over.
    masked, replacements = [], {}

    def mask(own: Masker | None, text: str) -> str:
        if (edited := masker.mask(own.mask(text) if own else text)) != text:
            replacements[text] = edited
        return edited

    for cell, texts, fields in strings if secrets else ():
        own = by_memory[cell.memory] if cell.memory and cell.column == "entities" else set()
        if fields or own or any(masker.secrets_in(text) or has_known(text) for text in texts):
            masked.append((cell, _masked(cell, partial(mask, Masker(own) if own else None))))
    return Exposure(secrets, [(cell, value) for cell, value in masked if value != cell.value], replacements)


def mask_stored(services: Services, bank_id: str, actor: Actor) -> Masked:
    """Mask a bank's stored secrets, as a separate action that cannot be undone, and scrub the store's files."""
    while True:
        with services.store.read() as tx:
            cells = list(tx.whole_bank.cells(tx.banks.named(bank_id).key))
        exposure = expose(cells)  # It runs the classifier, so it precedes the write.
        with suppress(_ChangedError):
            with journaled(services, bank_id, "mask", actor) as journal:
                _apply(journal, cells, exposure)
            break
    services.indexes.forget(journal.bank.key)
    stem.cache_clear()
    services.store.scrub()
    backups = [backup.path for backup in services.backups.all()]
    return Masked(len(exposure.secrets), files_holding(backups, exposure.secrets, services.store.path))


def _apply(journal: Journal, read: list[Cell], exposure: Exposure) -> None:
    """Write the masked cells. Those that are newer than `read` lose the same secrets, and no model is run."""
    cells, bank = journal.tx.whole_bank.cells, journal.bank.key
    stored = {_place(cell): cell.value for cell in cells(bank)}
    if any(stored.get(_place(cell)) != cell.value for cell, _ in exposure.masked):
        raise _ChangedError
    _overwrite(journal, exposure)
    journal.consolidate()
    # Masking has just written old text to history, and another write may have copied some since the read.
    judged = {_place(cell): cell.value for cell in read} | {_place(cell): value for cell, value in exposure.masked}
    masker = Masker(exposure.secrets, distinctive_only=True)

    def mask(cell: Cell, text: str) -> str:
        return exposure.replacements.get(text) or (text if cell.column in _IDENTIFYING else masker.mask_known(text))

    def mask_copies(newer: Iterable[Cell]) -> None:
        masked = (
            (cell, _masked(cell, partial(mask, cell))) for cell in newer if cell.value != judged.get(_place(cell))
        )
        _overwrite(journal, replace(exposure, masked=[(cell, value) for cell, value in masked if value != cell.value]))

    mask_copies(cell for cell in cells(bank) if cell.table != "changes")
    journal.consolidate()
    mask_copies(cell for cell in cells(bank) if cell.table == "changes")  # Last, since the rest adds to it.


def _place(cell: Cell) -> tuple[str, int, str]:
    return cell.table, cell.key, cell.column


def _read(cell: Cell, masker: Masker) -> tuple[list[str], list[str]]:
    """A cell's strings, and the values of any fields whose names mark them as secrets."""
    texts, fields = [], []

    def note(text: str) -> str:
        # An id is often random, and is a secret only if its format says so.
        texts.extend([text] if cell.column not in _IDENTIFYING or mask_name(text) != text else [])
        return text

    def note_field(name: str, value: str) -> str:
        if mask_field(name, value) != value:
            fields.append(masker.read_field(name, value))
        return value

    _edit(cell, note, note_field)
    return texts, fields


def _masked(cell: Cell, mask: Callable[[str], str]) -> Any:
    def edit(text: str) -> str:
        masked = mask(text)
        # Two names that differ only in their secrets must stay distinct.
        return f"{masked}-{digest(text)[:4]}" if masked != text and cell.column in _IDENTIFYING else masked

    return _edit(cell, edit, mask_field)


def _edit(cell: Cell, edit: Callable[[str], str], edit_field: Callable[[str, str], str]) -> Any:
    """Edit a cell's strings. Only sources and metadata have fields that the user named."""
    if (cell.table, cell.column) == ("parts", "text"):
        return edit_texts(cell.value, edit, edit_field)
    return edit_strings(cell.value, edit, edit_field if cell.column == "metadata" else None)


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
