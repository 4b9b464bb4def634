"""What the retain pipeline would make of the entries' sentences: among themselves, and in the bank."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from memsift.agents.doctor.records import Entry
from memsift.agents.doctor.sentences import Sentence, may_meet, sentences
from memsift.domain.bank import NOBODY, Bank
from memsift.domain.history import Ruling
from memsift.domain.memory import DUPLICATE, Memory
from memsift.domain.projects import with_project
from memsift.domain.statement import Relation
from memsift.domain.time import EARLIEST
from memsift.models.judge import Claim, Judge
from memsift.models.manifest import MANIFEST
from memsift.retain.candidate import Candidate
from memsift.retain.compare import compare
from memsift.retain.decide import SAME, Known, decide
from memsift.retain.simulation import Simulation
from memsift.services import Services

CLOSE_PARAPHRASE = 0.75  # Below this similarity, a rule that follows from another still adds to it.

Pairs = list[tuple[Sentence, Sentence]]


@dataclass(frozen=True, slots=True)
class Objection:
    """Evidence in the bank against a sentence: a memory that contradicts it, one that replaced it, or a ruling."""

    sentence: Sentence
    memory: Memory | None
    ruling: Ruling | None = None
    is_replaced: bool = False


def compare_entries(services: Services, bank: Bank, entries: Sequence[Entry]) -> tuple[Pairs, Pairs]:
    """Two lists of sentence pairs: duplicates with the sentence that they repeat, and contradictions."""
    said = [each for entry in sorted(entries, key=lambda entry: -len(entry.text)) for each in sentences(entry)]
    repeats, rivals = _simulate(services, bank, said)
    # One sentence may repeat several.
    gathered, _ = _simulate(services, bank, [Sentence(entry, 0, entry.text) for entry in entries])
    return [pair for pair in (*repeats, *gathered) if may_meet(*pair)], [pair for pair in rivals if may_meet(*pair)]


def compare_pairs(services: Services, bank: Bank, pairs: Pairs) -> tuple[Pairs, Pairs]:
    """As `compare_entries`, for chosen pairs. A duplicate is listed in each order in which it adds nothing."""
    said = list(dict.fromkeys(sentence for pair in pairs for sentence in pair))
    proposed = dict(zip(said, _proposed(services, bank, said), strict=True))
    ordered = [*pairs, *(pair[::-1] for pair in pairs)]
    relations = services.judge([(proposed[old][1].claim, proposed[new][1].claim) for old, new in ordered])
    repeats, rivals = [], []
    for (old, new), relation in zip(ordered, relations, strict=True):
        decision = decide(proposed[new][1], Known(bank, [(proposed[old][0], _if_sure(relation, relation.replaces))]))
        if decision.twin and not decision.rewords and relation.cosine >= CLOSE_PARAPHRASE:
            repeats.append((new, old))
        elif decision.rivals:
            rivals.append((old, new))
    return repeats, rivals


def objections(
    services: Services,
    bank: Bank,
    said: Sequence[Sentence],
    project: str | None = None,
    may_conflict: Callable[[Sentence, str], bool] | None = None,
) -> Iterator[Objection]:
    """The objections of the project's memories and of those in no project, if every user may see them."""
    if not bank.key:
        return
    for tags in dict.fromkeys([tuple(with_project([], project)), ()]):
        candidates = [candidate for _, candidate in _proposed(services, bank, said, tags)]
        compare(services, bank.key, candidates, partial(_in_either_order, services.judge))
        for objection in _objections(services, bank, said, candidates):
            evidence = objection.ruling or objection.memory
            if may_conflict is None or may_conflict(objection.sentence, (evidence and evidence.text) or ""):
                yield objection


def _objections(
    services: Services, bank: Bank, said: Sequence[Sentence], candidates: Sequence[Candidate]
) -> Iterator[Objection]:
    audience = bank.audience(owner=NOBODY)
    with services.store.read() as tx:
        rulings = {ruling.key: ruling for ruling in tx.rulings.in_force(bank.key)}
        for sentence, candidate in zip(said, candidates, strict=True):
            found = candidate.relations
            memories = tx.memories.by_key(key for kind, key in found if kind == "memory")
            related = [(memory, found["memory", key]) for key, memory in memories.items()]
            # A file does not count as restating something after a ruling, but a memory in the bank may.
            resaid = [each.last_said for each, relation in related if relation.same >= SAME and each.state == "valid"]
            candidate.said_at = max(resaid, default=EARLIEST)
            ruled = [(rulings[key], found[kind, key]) for kind, key in found if kind == "ruling" and key in rulings]
            decision = decide(candidate, Known(bank, related, ruled))
            olds = [old for old in (decision.twin, *decision.returning) if old and old.state == "superseded"]
            heirs = [tx.memories.last_of_chain(old, audience) for old in olds if old.reason != DUPLICATE]
            if ruling := decision.ruling:
                memory = tx.memories.get(ruling.memory) if ruling.memory else None
                yield Objection(sentence, memory if memory and bank.same_scope(memory, ruling) else None, ruling)
            for memory in (*heirs, *decision.rivals):
                if memory and memory.state_at(services.clock()) == "valid":
                    yield Objection(sentence, memory, is_replaced=memory in heirs)


def _simulate(services: Services, bank: Bank, said: Sequence[Sentence]) -> tuple[Pairs, Pairs]:
    proposed = _proposed(services, bank, said)
    run = Simulation(bank, services.clock(), proposed)
    while run.advance(partial(_in_either_order, services.judge), services.models):
        pass
    repeats = [(said[key], said[run.survivor_of(key)]) for key in run.duplicates]
    # A merged sentence passes its rivals to its twin, so check that the judge found this pair in conflict.
    judged = {pair: proposed[max(pair)][1].relations.get(("candidate", min(pair))) for pair in run.replaced.items()}
    rivals = (pair for pair, relation in judged.items() if relation and (relation.replaces or relation.same >= SAME))
    return repeats, [(said[key], said[heir]) for key, heir in rivals]


def _in_either_order(judge: Judge, pairs: Sequence[tuple[Claim, Claim]], budget: int | None = None) -> list[Relation]:
    """Judge each pair in both orders, since a file has no reliable order. Two tries need a higher threshold."""
    forth, back = judge(pairs, budget=budget), judge([pair[::-1] for pair in pairs], budget=budget)
    return [_if_sure(one, max(one.replaces, other.replaces)) for one, other in zip(forth, back, strict=True)]


def _if_sure(relation: Relation, replaces: float) -> Relation:
    return replace(relation, replaces=replaces if replaces >= MANIFEST.stored["conflict"] else 0)


def _proposed(
    services: Services, bank: Bank, said: Sequence[Sentence], tags: Sequence[str] = ()
) -> list[tuple[Memory, Candidate]]:
    """The sentences as memories and candidates: lasting facts of one document, in which each entry is a passage."""
    texts, now = [each.claim for each in said], services.clock()
    passages, proposed = {each.entry: -place for place, each in enumerate(said, 1)}, []
    blank = Memory(bank=bank.key, text="", document_id="", said_at=now, recorded_at=now, true_from=now, updated_at=now)
    blank = replace(blank, kind="fact", stage="knowledge", tags=list(tags))
    for key, (text, vector) in enumerate(zip(texts, services.models.encode(texts), strict=True)):
        memory = replace(blank, key=key, text=text, passage=passages[said[key].entry])
        proposed.append((memory, replace(Candidate.of(memory), vector=vector)))
    return proposed
