"""What an erasure is after, and where in a bank it is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from memsift.domain.bank import Bank
from memsift.language.striking import Phrase, holding, readings, sentences, strike
from memsift.language.text import digest, fold
from memsift.language.transcripts import edit_strings, edit_texts, read_json
from memsift.store.store import Transaction
from memsift.store.whole_bank import Cell

Edit = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Quarry:
    phrases: list[Phrase]
    look_alikes: bool = False
    memory: int | None = None
    whole_sentences: frozenset[str] = frozenset()
    """Folded. A phrase runs over these, and each of them may have become a memory by itself."""
    spares: Callable[[Cell], bool] = lambda _: False
    spared_sentences: frozenset[str] = frozenset()

    def is_in(self, text: str) -> bool:
        return any(
            phrase.is_in(reading, look_alikes=self.look_alikes) for reading in readings(text) for phrase in self.phrases
        )

    def sentences_in(self, text: str) -> set[str]:
        found = holding(text, self.is_in) if self.is_in(text) else set()
        if self.whole_sentences:
            found.update(sentence for sentence in sentences(text) if fold(sentence) in self.whole_sentences)
        return found - self.spared_sentences


@dataclass(frozen=True, slots=True)
class Find:
    cell: Cell
    rest: Any
    """The cell's value without the quarry."""
    sentences: list[str]


def search(tx: Transaction, bank: Bank, quarry: Quarry) -> list[Find]:
    cells = tx.whole_bank.cells(bank.key) if quarry.phrases else ()
    found = (_find(cell, quarry, bank) for cell in cells if not quarry.spares(cell))
    return [find for find in found if find.rest != find.cell.value]


def readings_of(tx: Transaction, bank: Bank) -> Iterator[str]:
    """Every string that the bank holds, in each way that it can be read."""
    texts: set[str] = set()

    def note(text: str) -> str:
        texts.add(text)
        return text

    for cell in tx.whole_bank.cells(bank.key):
        _edited(cell, note, over_labels=True)
    return (reading for text in texts for reading in readings(text))


def _find(cell: Cell, quarry: Quarry, bank: Bank) -> Find:
    struck: list[str] = []

    def rename(name: str) -> str:
        if not quarry.is_in(name):
            return name
        # The same name gets the same stand-in everywhere, so that ids still match and scopes stay apart.
        prefix = next((start for start in bank.config.isolating_tag_prefixes if name.startswith(start)), "")
        return f"{prefix}erased-{digest(name, bank.salt)[:12]}"

    def without(text: str) -> str:
        doomed = quarry.sentences_in(text)
        struck.extend(sorted(doomed, key=text.find))
        return strike(text, doomed.__contains__) if doomed else text

    over_labels = any(":" in phrase.folded for phrase in quarry.phrases)
    return Find(cell, _edited(cell, rename if cell.holds == "names" else without, over_labels=over_labels), struck)


def _edited(cell: Cell, edit: Edit, *, over_labels: bool) -> Any:
    """A transcript keeps its frame, unless the words look like one of its labels, as "User: root" does."""
    if (cell.table, cell.column) == ("parts", "text"):
        text = edit_texts(cell.value, edit, lambda _, value: edit(value) if value.isdigit() else value)
        return edit(text) if over_labels and read_json(text) is None else text
    if cell.table in ("banks", "changes") and isinstance(cell.value, dict):
        return {name: edit_strings(value, edit) for name, value in cell.value.items()}  # Its keys are ours.
    return edit_strings(cell.value, edit)
