"""What the retain pipeline would make of the entries' sentences: among themselves, and in the bank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from memsift.domain.bank import NOBODY, Bank
from memsift.domain.history import Ruling
from memsift.domain.memory import DUPLICATE, Memory
from memsift.domain.statement import Relation
from memsift.domain.time import EARLIEST
from memsift.hermes.doctor.records import Entry
from memsift.hermes.doctor.sentences import Sentence, may_meet, sentences
from memsift.models.judge import Claim, Judge
from memsift.models.manifest import MANIFEST
from memsift.retain.candidate import Candidate
from memsift.retain.compare import compare
from memsift.retain.decide import SAME, Known, decide
from memsift.retain.simulation import Simulation
from memsift.services import Services

Pairs = list[tuple[Sentence, Sentence]]


@dataclass(frozen=True, slots=True)
class Objection:
    """What the bank holds against a sentence: a memory that contradicts it, one that replaced it, or a ruling."""

    sentence: Sentence
    memory: Memory | None
    ruling: Ruling | None = None
    is_replaced: bool = False


def compare_entries(services: Services, bank: Bank, entries: Sequence[Entry]) -> tuple[Pairs, Pairs]:
    """The sentences that add nothing to another, and the rivals. A file has no reliable order, so both are tried."""
    said, repeats, rivals = [each for entry in entries for each in sentences(entry)], [], []
    wholes = [Sentence(entry, 0, entry.text) for entry in entries]  # One sentence may repeat several.
    for run in (said, said[::-1], wholes):
        simulation = Simulation(bank, services.clock(), _proposed(services, bank, run))
        while simulation.advance(partial(_when_sure, services.judge), services.models):
            pass
        repeats += [(run[key], run[simulation.survivor_of(key)]) for key in simulation.duplicates]
        rivals += [(run[key], run[heir]) for key, heir in simulation.replaced.items() if run is not wholes]
    return [pair for pair in repeats if may_meet(*pair)], [pair for pair in rivals if may_meet(*pair)]


def objections(services: Services, bank: Bank, entries: Sequence[Entry]) -> Iterator[Objection]:
    """The sentences have no owner and no tags, so they meet only the memories that every user may see."""
    said, audience = [each for entry in entries for each in sentences(entry)], bank.audience(owner=NOBODY)
    candidates = [candidate for _, candidate in _proposed(services, bank, said)]
    compare(services, bank.key, candidates, partial(_when_sure, services.judge))
    with services.store.read() as tx:
        rulings = {ruling.key: ruling for ruling in tx.rulings.in_force(bank.key)}
        for sentence, candidate in zip(said, candidates, strict=True):
            found = candidate.relations
            memories = tx.memories.by_key(key for kind, key in found if kind == "memory")
            related = [(memory, found["memory", key]) for key, memory in memories.items()]
            # The user may have said it afresh since a ruling.
            resaid = [each.last_said for each, relation in related if relation.same >= SAME and each.state == "valid"]
            candidate.said_at = max(resaid, default=EARLIEST)
            ruled = [(rulings[key], found[kind, key]) for kind, key in found if kind == "ruling" and key in rulings]
            decision = decide(candidate, Known(bank, related, ruled))
            olds = [old for old in (decision.twin, *decision.returning) if old and old.state == "superseded"]
            heirs = [tx.memories.last_of_chain(old, audience) for old in olds if old.reason != DUPLICATE]
            if ruling := decision.ruling:
                yield Objection(sentence, tx.memories.get(ruling.memory) if ruling.memory else None, ruling)
            for memory in (*heirs, *decision.rivals):
                if memory and memory.state_at(services.clock()) == "valid":
                    yield Objection(sentence, memory, is_replaced=memory in heirs)


def _when_sure(judge: Judge, pairs: Sequence[tuple[Claim, Claim]], *, budget: int | None = None) -> list[Relation]:
    """Each sentence is tried against many that have nothing to do with it, so a likely relation is not enough."""
    same, replaces = MANIFEST.stored["repeat"], MANIFEST.stored["conflict"]
    return [
        replace(each, same=each.same * (each.same >= same), replaces=each.replaces * (each.replaces >= replaces))
        for each in judge(pairs, budget=budget)
    ]


def _proposed(services: Services, bank: Bank, said: Sequence[Sentence]) -> list[tuple[Memory, Candidate]]:
    """As lasting facts of one old document, in which each entry is a passage."""
    texts = [f"{each.heading}: {each.text}" if each.heading else each.text for each in said]
    passages, proposed = {each.entry: -place for place, each in enumerate(said, 1)}, []
    for key, (text, vector) in enumerate(zip(texts, services.models.encode(texts), strict=True)):
        memory = Memory(
            key=key,
            bank=bank.key,
            text=text,
            kind="fact",
            stage="knowledge",
            document_id="",
            passage=passages[said[key].entry],
            said_at=EARLIEST,
            recorded_at=EARLIEST,
            true_from=EARLIEST,
            updated_at=EARLIEST,
        )
        candidate = Candidate.of(memory)
        candidate.vector = vector
        proposed.append((memory, candidate))
    return proposed
