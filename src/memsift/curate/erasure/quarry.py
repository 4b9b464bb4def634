"""What an erasure is after, and where in a bank it is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from memsift.domain.bank import Bank
from memsift.domain.memory import Memory
from memsift.language.dates import without_anchors
from memsift.language.striking import ERASED, Phrase, sentences, strike
from memsift.language.text import digest, fold
from memsift.language.transcripts import edit_strings, edit_texts, leading_name
from memsift.store.store import Transaction
from memsift.store.whole_bank import Cell


@dataclass(frozen=True, slots=True)
class Quarry:
    phrases: list[Phrase]
    look_alikes: bool = False
    memory: int | None = None
    spared_memories: frozenset[int] = frozenset()
    spared_documents: frozenset[int] = frozenset()
    spared_sentences: frozenset[str] = frozenset()
    """Erasing by id leaves other facts, and what they rest on, even where they share its words."""

    def is_in(self, text: str) -> bool:
        folded = fold(text.replace(ERASED, " "))
        return any(phrase.is_in(folded, look_alikes=self.look_alikes) for phrase in self.phrases)

    def spares(self, cell: Cell) -> bool:
        is_name = self.memory is not None and cell.holds == "names"
        return is_name or cell.memory in self.spared_memories or cell.document in self.spared_documents


@dataclass(frozen=True, slots=True)
class Find:
    cell: Cell
    rest: Any
    """The cell's value without the quarry."""
    sentences: list[str] = field(default_factory=list)


def of_memory(tx: Transaction, bank: Bank, memory: Memory | None, known: Iterable[str] = ()) -> Quarry:
    """Every wording that a memory has had, and the sentences that it was taken from."""
    key = memory.key if memory else 0
    links = tx.evidence.of_memories([key])
    earlier = (
        str(change.before["text"])
        for change in tx.changes.of_memory(key)
        if "text" in (change.before or {}) and change.before
    )
    texts = [*known, *([memory.text] if memory else []), *earlier, *(link.text for link in links)]
    own = {link.sentence for link in links}
    wordings = {*own, *texts, *(leading_name(without_anchors(text))[1] for text in texts)}
    quarry = Quarry([Phrase(text) for text in sorted(wordings) if fold(text.replace(ERASED, ""))], memory=key)
    holders = {find.cell.memory for find in search(tx, bank, quarry) if find.cell.column in ("text", "sentence")}
    others = {k for k, found in tx.memories.by_key(holders).items() if k != key and found.type != "observation"}
    their_links = tx.evidence.of_memories(others)
    ours, theirs = (
        {p.document for p in tx.passages.by_key(e.passage for e in some).values()} for some in (links, their_links)
    )
    spared = {part for link in their_links for part in sentences(link.sentence)} - {
        s for t in own for s in sentences(t)
    }
    return replace(
        quarry,
        spared_memories=frozenset(others),
        spared_documents=frozenset(theirs - ours),
        spared_sentences=frozenset(spared),
    )


def search(tx: Transaction, bank: Bank, quarry: Quarry) -> list[Find]:
    found = (_find(cell, quarry, bank) for cell in tx.whole_bank.cells(bank.key) if not quarry.spares(cell))
    return [find for find in found if find.rest != find.cell.value] if quarry.phrases else []


def texts_of(tx: Transaction, bank: Bank) -> Iterator[str]:
    """Every string that the bank holds, as it reads once JSON's escapes are gone."""
    for cell in tx.whole_bank.cells(bank.key):
        seen: list[str] = []
        _edited(cell, lambda text: seen.append(text) or text)  # type: ignore[func-returns-value]  # noqa: B023
        yield from seen


def _find(cell: Cell, quarry: Quarry, bank: Bank) -> Find:
    struck: list[str] = []

    def rename(name: str) -> str:
        # The same name gets the same stand-in everywhere, so that ids still match and scopes stay apart.
        prefix = next((start for start in bank.config.isolating_tag_prefixes if name.startswith(start)), "")
        return f"{prefix}erased-{digest(name, bank.salt)[:12]}" if quarry.is_in(name) else name

    def without(text: str) -> str:
        if not quarry.is_in(text):
            return text
        doomed = _holding(text, quarry) - quarry.spared_sentences
        struck.extend(doomed)
        return strike(text, doomed.__contains__)

    return Find(cell, _edited(cell, rename if cell.holds == "names" else without), struck)


def _holding(text: str, quarry: Quarry) -> set[str]:
    """The sentences that hold the quarry, alone or, where it runs over their ends, together."""
    each = sentences(text)
    doomed = {sentence for sentence in each if quarry.is_in(sentence)}
    rest = strike(text, doomed.__contains__)
    if quarry.is_in(rest):
        spanning = [phrase.folded for phrase in quarry.phrases if phrase.folded in fold(rest)]
        pieces = [fold(piece) for phrase in spanning for piece in sentences(phrase)]
        doomed |= {s for s in each if any(piece in fold(s) for piece in pieces) or any(fold(s) in p for p in spanning)}
    return set(each) if quarry.is_in(strike(text, doomed.__contains__)) else doomed


def _edited(cell: Cell, edit: Any) -> Any:
    if cell.table == "parts" and cell.column == "text":
        return edit_texts(cell.value, edit)
    if cell.table in ("banks", "changes") and isinstance(cell.value, dict):
        return {name: edit_strings(value, edit) for name, value in cell.value.items()}  # Its keys are ours.
    return edit_strings(cell.value, edit)
