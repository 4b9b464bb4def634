"""Finding which of an agent's own notes, such as the entries of MEMORY.md, are outdated by recent changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from memsift.domain.bank import Bank
from memsift.domain.memory import FACT_TYPES, LASTING, Memory
from memsift.domain.selection import MemoryFilter, Paging, Window
from memsift.models.judge import Claim, relations
from memsift.models.registry import Models
from memsift.recall.catch_up import catch_up
from memsift.retain.decide import REPLACES, SAME
from memsift.services import Services
from memsift.text.sentences import sentence_spans

_MOST_CHANGES, _MOST_SENTENCES, _JUDGED = 20, 2000, 5
_LONGEST_SENTENCE = 450
_TIMEOUT_SECONDS = 20
_LATEST_ARRIVAL = timedelta(days=1)
"""How late a turn may reach the store. Anything said earlier is an import, and may be older than any note."""


@dataclass(frozen=True, slots=True)
class OutdatedNote:
    index: int
    sentence: str
    by: Memory
    """The evidence: a valid memory that contradicts the note, or a retired one that said the same."""


@dataclass(frozen=True, slots=True)
class NoteResult:
    bank: Bank
    until: datetime
    overtaken: list[OutdatedNote]


def outdated_notes(
    services: Services, bank_id: str, notes: Sequence[str], owner: str | None, since: datetime
) -> NoteResult:
    catch_up(services, bank_id, _TIMEOUT_SECONDS)
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        wanted = MemoryFilter(
            audience=bank.audience(owner=owner),
            states=("valid", "superseded", "invalidated"),
            types=FACT_TYPES,
            window=Window("updated_at", since),
        )
        touched = tx.memories.page(bank.key, wanted, now, Paging(10 * _MOST_CHANGES)).items
        ruled_wrong = {ruling.memory for ruling in tx.rulings.on(memory.key for memory in touched)}
    changes = [memory for memory in touched if _is_news(memory, since, ruled_wrong=memory.key in ruled_wrong)]
    changes = sorted(changes[:_MOST_CHANGES], key=lambda memory: memory.state == "valid")
    found = {each.index: each for each in _compared(notes, changes, services.models)}
    return NoteResult(bank, now, [found[index] for index in sorted(found)])


def _is_news(memory: Memory, since: datetime, *, ruled_wrong: bool) -> bool:
    if memory.state == "valid":
        return memory.origin == "user" and memory.stage in LASTING and memory.last_said >= since - _LATEST_ARRIVAL
    return ruled_wrong or (memory.state == "superseded" and (memory.true_until or since) >= since - _LATEST_ARRIVAL)


def _compared(notes: Sequence[str], changes: Sequence[Memory], models: Models) -> Iterator[OutdatedNote]:
    """The notes that the changes make outdated. Each change is judged against its most similar sentences."""
    sentences = [
        (index, note[start:end].strip())
        for index, note in enumerate(notes)
        for start, end in sentence_spans(note, _LONGEST_SENTENCE)
    ][:_MOST_SENTENCES]
    if not (sentences and changes and (encoder := models.backbone.get())):
        return
    alike = encoder.cosines([memory.text for memory in changes], [text for _, text in sentences])
    pairs = [
        OutdatedNote(index, sentence, memory)
        for memory, row in zip(changes, alike, strict=True)
        for index, sentence in (sentences[column] for column in np.argsort(-row)[:_JUDGED])
    ]
    judged = relations([(Claim(pair.sentence, None), Claim(pair.by.text, None)) for pair in pairs], models)
    for pair, relation in zip(pairs, judged, strict=True):
        if relation.replaces >= REPLACES if pair.by.state == "valid" else relation.same >= SAME:
            yield pair
