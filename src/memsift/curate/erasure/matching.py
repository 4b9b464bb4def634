"""Finding the text to erase in a bank's cells."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from memsift.domain.bank import Bank
from memsift.domain.memory import Memory
from memsift.store.store import Transaction
from memsift.store.whole_bank import Cell
from memsift.text.editing import edit_strings, edit_texts
from memsift.text.normalize import digest, fold
from memsift.text.redaction import Phrase, holding, readings, redact, sentences
from memsift.text.transcripts import read_json

Edit = Callable[[str], str]
_as_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True, slots=True)
class Matcher:
    phrases: list[Phrase]
    look_alikes: bool = False
    memory: int | None = None
    whole_sentences: frozenset[str] = frozenset()
    """Normalised sentences to erase whole: a phrase spans them, and each may have become a memory by itself."""
    spares: Callable[[Cell], bool] = lambda _: False
    spared_sentences: frozenset[str] = frozenset()
    located: Mapping[tuple[str, int], frozenset[str]] = field(default_factory=dict)
    """By table and key, sentences to erase from those rows only, since a bare "yes" cannot be erased everywhere."""
    near: dict[str, list[str]] = field(default_factory=dict)
    """A cache of each text's readings that hold a phrase or a look-alike. Normalising is slow, and texts recur."""

    def is_in(self, text: str) -> bool:
        if (near := self.near.get(text)) is None:
            near = self.near[text] = [each for each in readings(text) if any(p.folded in each for p in self.phrases)]
        return bool(near) and any(p.is_in(each, look_alikes=self.look_alikes) for each in near for p in self.phrases)

    def sentences_in(self, text: str) -> set[str]:
        found = holding(text, self.is_in) if self.is_in(text) else set()
        if self.whole_sentences:
            found.update(sentence for sentence in sentences(text) if fold(sentence) in self.whole_sentences)
        return found - self.spared_sentences


@dataclass(frozen=True, slots=True)
class CellMatch:
    cell: Cell
    rest: Any
    """The cell's value without what matched."""
    sentences: list[str]


def search(tx: Transaction, bank: Bank, matcher: Matcher) -> list[CellMatch]:
    cells = tx.whole_bank.cells(bank.key) if matcher.phrases else ()
    found = (_match(cell, matcher, bank) for cell in cells if _may_hold(cell, matcher) and not matcher.spares(cell))
    return [match for match in found if match.rest != match.cell.value]


def holders_of(tx: Transaction, matches: list[CellMatch]) -> dict[int, Memory]:
    """The memories whose own words matched."""
    cells = (match.cell for match in matches)
    return tx.memories.by_key(cell.key for cell in cells if (cell.table, cell.column) == ("memories", "text"))


def _may_hold(cell: Cell, matcher: Matcher) -> bool:
    """A fast filter that rules out nearly every cell."""
    if matcher.whole_sentences or (cell.table, cell.key) in matcher.located:
        return True
    return matcher.is_in(text := _as_text(cell)) or bool(matcher.near[text])


def _as_text(cell: Cell) -> str:
    return cell.value if isinstance(cell.value, str) else _as_json(cell.value)


def readings_of(tx: Transaction, bank: Bank) -> Iterator[str]:
    """Every normalised form of every string that the bank holds."""
    texts = {_as_text(cell) for cell in tx.whole_bank.cells(bank.key)}
    return (reading for text in texts for reading in readings(text))


def texts_of(tx: Transaction, bank: Bank) -> list[str]:
    """Every string that the bank holds, apart from the JSON around it."""
    found: dict[str, None] = {}

    def note(text: str) -> str:
        return found.setdefault(text) or text

    for cell in tx.whole_bank.cells(bank.key):
        _edited(cell, note, Matcher([]))
    return list(found)


def stand_in(name: str, bank: Bank) -> str:
    """The placeholder for an erased tag or id. It is deterministic, so ids still match and scopes stay apart."""
    prefix = next((start for start in bank.config.isolating_tag_prefixes if name.startswith(start)), "")
    return f"{prefix}erased-{digest(name, bank.salt)[:12]}"


def _match(cell: Cell, matcher: Matcher, bank: Bank) -> CellMatch:
    erased: list[str] = []
    located = matcher.located.get((cell.table, cell.key), frozenset())

    def rename(name: str) -> str:
        return stand_in(name, bank) if matcher.is_in(name) else name

    def without(text: str) -> str:
        matched = matcher.sentences_in(text) | (located and located.intersection(sentences(text)))
        erased.extend(sorted(matched, key=text.find))
        return redact(text, matched.__contains__) if matched else text

    return CellMatch(cell, _edited(cell, rename if cell.holds == "names" else without, matcher), erased)


def _edited(cell: Cell, edit: Edit, matcher: Matcher) -> Any:
    """Apply an edit to a cell. A transcript keeps its role labels, unless the phrase looks like one ("User: root")."""
    if (cell.table, cell.column) == ("parts", "text"):
        text = edit_texts(cell.value, edit, lambda _, value: edit(value) if value.isdigit() else value)
        over_labels = any(":" in phrase.folded for phrase in matcher.phrases)
        return edit(text) if over_labels and read_json(text) is None else text
    if cell.table in ("banks", "changes") and isinstance(cell.value, dict):
        return {name: edit_strings(value, edit) for name, value in cell.value.items()}  # The keys are memsift's own.
    return edit_strings(cell.value, edit)
