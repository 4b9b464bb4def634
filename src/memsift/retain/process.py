"""Retain's second half, which the worker does: passages become memories, a batch at a time."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from memsift.domain.bank import Bank
from memsift.domain.history import SYSTEM
from memsift.domain.job import UNFINISHED, Job
from memsift.domain.memory import Evidence
from memsift.domain.source import Part, Passage
from memsift.domain.statement import Segment, Statement
from memsift.retain.compare import Candidate, compare, until_committed
from memsift.retain.episodes import episode_of
from memsift.retain.fates import fates_of, in_context, ruled_passages
from memsift.retain.handover import hand_over, pass_to_llm
from memsift.retain.item import is_bulk
from memsift.retain.journal import Journal
from memsift.retain.reconcile import reconcile
from memsift.retain.sift import InContext
from memsift.retain.support import drop_passages, withdraw
from memsift.retain.vectors import embed
from memsift.services import Services
from memsift.store.store import Transaction

BATCH, BATCH_CHARACTERS = 100, 30_000
CHUNKS_AT_ONCE = 20


@dataclass(frozen=True, slots=True)
class _Batch:
    bank: Bank
    passages: list[InContext]
    parts: dict[int, Part]
    evidence: dict[int, list[Evidence]]
    """What each passage supported when it was last processed."""
    untouchable: set[int]
    """Passages that a person has ruled on. Sifting them again could only undo that."""
    withdrawn: dict[tuple[int, str], Evidence]
    """By document and statement: a sentence that survives an edit of its paragraph keeps its first time."""

    def part_of(self, passage: Passage) -> Part:
        return self.parts[passage.part or 0]


def process(services: Services, job: Job) -> bool:
    """Do one batch of a retain, and say whether more remains."""
    with services.store.read() as tx:
        bank, waiting = tx.banks.get(job.bank), _fitting(tx.passages.waiting(job.key, BATCH))
        if bank is None:
            return False
        current = [passage for passage in waiting if passage.position is not None]
        # Chunks need only their vectors, so the first of them are written while the rest are being encoded.
        size = CHUNKS_AT_ONCE if all(passage.as_is for passage in current) else BATCH
        batches = [_read(tx, bank, current[at : at + size]) for at in range(0, len(current), size)]
    services.models.begin_encoding([text for batch in batches for text in _chunks_to_encode(batch)])
    for batch in batches:
        _make_memories(services, job, batch)
    if waiting and not current:
        _drop_withdrawn(services, job, waiting)
    with services.store.read() as tx:
        more = bool(tx.passages.waiting(job.key, 1))
    return more or pass_to_llm(services, job)


def _fitting(passages: list[Passage]) -> list[Passage]:
    room = BATCH_CHARACTERS
    return [passage for passage in passages if (room := room - len(passage.text)) >= 0] or passages[:1]


def _read(tx: Transaction, bank: Bank, passages: list[Passage]) -> _Batch:
    links = tx.evidence.in_passages(passage.key for passage in passages)
    evidence = defaultdict(list)
    for link in links:
        evidence[link.passage].append(link)
    gone = {passage.key: passage for passage in tx.passages.withdrawn({passage.document for passage in passages})}
    return _Batch(
        bank,
        in_context(tx, passages),
        tx.parts.by_key({passage.part for passage in passages}),
        evidence,
        ruled_passages(tx, links),
        {(gone[link.passage].document, link.text): link for link in tx.evidence.in_passages(gone)},
    )


def _chunks_to_encode(batch: _Batch) -> list[str]:
    fresh = (each.passage for each in batch.passages if each.passage.as_is and not batch.evidence[each.passage.key])
    return [passage.text for passage in fresh if not is_bulk(batch.part_of(passage).length)]


def _make_memories(services: Services, job: Job, batch: _Batch) -> None:
    fates = fates_of(batch.passages, batch.bank.config, services.models)
    proposals = [
        each for at, found in zip(batch.passages, fates, strict=True) for each in _propose(batch, at.passage, found)
    ]
    urgent = [each for each in proposals if each.statement.kind or not is_bulk(each.part.length)]
    for proposal, vector in zip(urgent, services.models.encode([each.statement.text for each in urgent]), strict=True):
        proposal.vector = vector
    until_committed(services, partial(_commit, services, job, batch, fates, proposals))


def _propose(batch: _Batch, passage: Passage, fates: list[Segment]) -> list[Candidate]:
    if passage.key in batch.untouchable:
        return []
    links = batch.evidence[passage.key]
    known = {link.text for link in links}
    proposals = []
    for fate in fates:
        if (statement := fate.statement) and statement.text not in known and not _is_refined(fate, links):
            known.add(statement.text)
            said_at = batch.withdrawn.get((passage.document, statement.text), passage).said_at
            part = batch.part_of(passage)
            proposals.append(
                Candidate(statement=statement, sentence=fate.sentence, passage=passage, part=part, said_at=said_at)
            )
    return proposals


def _is_refined(fate: Segment, links: list[Evidence]) -> bool:
    return any(link.refined and link.sentence == fate.sentence for link in links)


def _commit(services: Services, job: Job, batch: _Batch, fates: list[list[Segment]], proposals: list[Candidate]) -> bool:
    revision = compare(services, job.bank, proposals)
    by_passage = defaultdict(list)
    for place, proposal in enumerate(proposals):
        by_passage[proposal.passage.key].append((place, proposal))
    with services.store.write() as tx:
        bank, current = tx.banks.get(job.bank), tx.jobs.get(job.key)
        if bank is None or current is None or current.status not in UNFINISHED:
            return True
        if bank.revision != revision:
            return False
        stored = tx.passages.by_key(each.passage.key for each in batch.passages)
        parts = tx.parts.by_key(batch.parts)
        # A passage that was replaced, retagged or erased meanwhile is left for the next batch to read again.
        unchanged = [
            (each.passage, found)
            for each, found in zip(batch.passages, fates, strict=True)
            if stored.get(each.passage.key) == each.passage
            if parts.get(each.passage.part or 0) == batch.part_of(each.passage)
        ]
        journals = _journals(services, tx, bank, job, [passage for passage, _ in unchanged])
        made: dict[int, int] = {}
        with ExitStack() as stack:
            for journal in journals.values():
                stack.enter_context(journal)
            for passage, found in unchanged:
                journal = journals[passage.document_id]
                _settle(journal, batch, passage, found, by_passage[passage.key], made)
                if services.llm and passage.key not in batch.untouchable:
                    hand_over(services, journal, job, passage, batch.part_of(passage), found)
    embed(services, {key for journal in journals.values() for key in journal.without_vector})
    return True


def _journals(services: Services, tx: Transaction, bank: Bank, job: Job, passages: list[Passage]) -> dict[str, Journal]:
    """Changes are recorded under the request that caused them."""
    now, document_ids = services.clock(), {passage.document_id for passage in passages}
    actions = tx.actions.of_operation(bank.key, job.id, document_ids)
    return {
        name: Journal(tx, bank, actions[name], now)
        if name in actions
        else Journal.begin(tx, bank, "retain", SYSTEM, now)
        for name in document_ids
    }


def _settle(
    journal: Journal,
    batch: _Batch,
    passage: Passage,
    fates: list[Segment],
    proposals: list[tuple[int, Candidate]],
    made: dict[int, int],
) -> None:
    if passage.key in batch.untouchable:
        journal.tx.passages.update(passage.key, job=None)
        return
    episode = passage.episode or episode_of(journal.tx, passage, fates)
    statements = {fate.statement.text: fate.statement for fate in fates if fate.statement}
    kept = [
        link for link in batch.evidence[passage.key] if link.text in statements or (link.refined and not passage.as_is)
    ]
    reasons = [fate.why for fate in fates if not fate.statement]
    has_memory = bool(kept)
    for place, proposal in proposals:
        outcome = reconcile(journal, proposal, episode, made)
        if outcome.memory:
            made[place], has_memory = outcome.memory.key, True
        else:
            reasons.insert(0, outcome.left_out or "")
    for link in (link for link in kept if link.text in statements):
        _label_if_bare(journal, link, statements[link.text])
    if lost := [link for link in batch.evidence[passage.key] if link not in kept]:
        withdraw(journal, lost)
    left_out = None if has_memory else "; ".join(dict.fromkeys(reasons)) or "it has no words"
    journal.tx.passages.update(passage.key, job=None, left_out=left_out, episode=episode)


def _label_if_bare(journal: Journal, link: Evidence, statement: Statement) -> None:
    """A chunk that comes through the gate word for word keeps its memory, and gains labels."""
    memory = journal.tx.memories.get(link.memory)
    if memory and statement.kind and not memory.kind:
        labels = {"kind": statement.kind, "topic": statement.topic, "stage": statement.stage}
        expires_at = journal.expiry(statement.stage, memory.last_said, pinned=memory.pinned)
        journal.change(memory, "it was labelled", expires_at=expires_at, **labels)


def _drop_withdrawn(services: Services, job: Job, passages: list[Passage]) -> None:
    with services.store.write() as tx:
        bank = tx.banks.get(job.bank)
        gone = [passage for passage in tx.passages.by_key(p.key for p in passages).values() if passage.position is None]
        journals = _journals(services, tx, bank, job, gone) if bank else {}
        for document_id, journal in journals.items():
            with journal:
                drop_passages(journal, [passage for passage in gone if passage.document_id == document_id])
    embed(services, {key for journal in journals.values() for key in journal.without_vector})
