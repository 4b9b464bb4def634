"""The second half of a retain, run by the worker: turning stored passages into memories, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from memsift.domain.bank import Bank
from memsift.domain.errors import ModelError
from memsift.domain.history import SYSTEM
from memsift.domain.job import UNFINISHED, Job
from memsift.domain.memory import Evidence
from memsift.domain.source import Part, Passage
from memsift.domain.statement import Segment, Statement
from memsift.recall.indexing import enter
from memsift.retain.candidate import Candidate
from memsift.retain.compare import write_compared
from memsift.retain.episodes import episode_of
from memsift.retain.extract.extractor import VERSION, extract
from memsift.retain.extract.windows import Window, stored_windows
from memsift.retain.item import is_bulk
from memsift.retain.journal import Journal
from memsift.retain.llm_queue import queue_for_llm
from memsift.retain.reconcile import cite, reconcile
from memsift.retain.retraction import resting_on, retract
from memsift.retain.support import drop_passages, withdraw
from memsift.retain.vectors import embed
from memsift.services import Services
from memsift.store.store import Transaction

BATCH = 100
BULK, LIVE = (BATCH, 10_000), (20, 2000)
"""The most that a step reads: passages that no program wrote, and characters of notes and chunks."""
CHUNKS_AT_ONCE = 20
LONGEST_AWAITED = 6000
"""In characters. Longer text gets its vectors for source search in the background, so that no caller waits."""


@dataclass(frozen=True, slots=True)
class _Batch:
    bank: Bank
    passages: list[Passage]
    windows: list[Window]
    parts: dict[int, Part]
    evidence: dict[int, list[Evidence]]
    """What each passage supported when it was last processed."""
    ruled: set[int]
    """Passages that a person has ruled on. Extracting from them again could only undo the ruling."""
    withdrawn: dict[tuple[int, str], Evidence]
    """Evidence of withdrawn passages, by document and statement, so that a sentence keeps its time across an edit."""

    def part_of(self, passage: Passage) -> Part:
        return self.parts[passage.part or 0]


def process(services: Services, job: Job) -> bool:
    """Do one batch of a retain, and say whether more remains."""
    size = BULK if job.is_bulk else LIVE
    with services.store.read() as tx:
        first, documents = _first_in_order(tx, job)
    try:
        if first is job:
            _process_next(services, job, size, lambda tx: tx.passages.waiting(job.key, BATCH))
        else:
            _process_next(services, first, size, lambda tx: tx.passages.never_read(first.key, documents, BATCH))
    except ModelError:
        # Notes can do without the model. Conversations wait for it.
        if not _process_next(services, job, size, lambda tx: tx.passages.waiting_notes(job.key, BATCH)):
            raise
    with services.store.read() as tx:
        return bool(tx.passages.waiting(job.key, 1))


def _first_in_order(tx: Transaction, job: Job) -> tuple[Job, set[int]]:
    """The job whose passages come first in the documents that this one is to read next, and those documents.

    A document is read in order. So a job reads an earlier one's part of it first, rather than wait for all that job.
    """
    earlier = tx.jobs.retains_before(job)
    documents = {passage.document for passage in tx.passages.waiting(job.key, BATCH)} if earlier else set()
    return next((each for each in earlier if tx.passages.never_read(each.key, documents, 1)), job), documents


def _process_next(
    services: Services, job: Job, size: tuple[int, int], next_passages: Callable[[Transaction], list[Passage]]
) -> bool:
    """Process the next passages. False if there were none."""
    with services.store.read() as tx:
        bank, waiting = tx.banks.get(job.bank), next_passages(tx)
        waiting = waiting[: max(count_fitting(waiting, size), 1)]
        if bank is None:
            return False
        current = [passage for passage in waiting if passage.position is not None]
        current.sort(key=lambda passage: (passage.document, passage.position))  # An edit has the newest key.
        # Chunks need only their vectors, so the first of them are written while the rest are being encoded.
        at_once = CHUNKS_AT_ONCE if all(passage.as_is for passage in current) else BATCH
        batches = [_read(tx, bank, current[at : at + at_once]) for at in range(0, len(current), at_once)]
    services.models.begin_encoding([text for batch in batches for text in _chunks_to_encode(batch)])
    for batch in batches:
        _make_memories(services, job, batch)
    if current:
        is_urgent = not any(is_bulk(part.length) for batch in batches for part in batch.parts.values())
        is_urgent &= sum(len(passage.text) for passage in current if not passage.as_is) <= LONGEST_AWAITED
        enter(services, [passage.key for passage in current], by_meaning=is_urgent)
    if waiting and not current:
        _drop_withdrawn(services, job, waiting)
    return bool(waiting)


def count_fitting(passages: list[Passage], size: tuple[int, int]) -> int:
    """How many leading passages fit in a step. The length of messages is not counted: only their ends are read."""
    counts = accumulate(not passage.is_from_program for passage in passages)
    lengths = accumulate(len(passage.text) if passage.role == "text" or passage.as_is else 0 for passage in passages)
    return sum(count <= size[0] and length <= size[1] for count, length in zip(counts, lengths, strict=True))


def ruled_passages(tx: Transaction, links: Sequence[Evidence]) -> set[int]:
    """The keys of the passages in `links` that a person has ruled on."""
    ruled = {ruling.memory for ruling in tx.rulings.on(link.memory for link in links)}
    ruled |= tx.inspected.settled(link.memory for link in links)
    return {link.passage for link in links if link.promoted or link.memory in ruled}


def _read(tx: Transaction, bank: Bank, passages: list[Passage]) -> _Batch:
    links = tx.evidence.in_passages(passage.key for passage in passages)
    evidence = defaultdict(list)
    for link in links:
        evidence[link.passage].append(link)
    gone = {passage.key: passage for passage in tx.passages.withdrawn({passage.document for passage in passages})}
    return _Batch(
        bank,
        passages,
        stored_windows(tx, bank, passages),
        tx.parts.by_key({passage.part for passage in passages}),
        evidence,
        ruled_passages(tx, links),
        {(gone[link.passage].document, link.text): link for link in tx.evidence.in_passages(gone)},
    )


def _chunks_to_encode(batch: _Batch) -> list[str]:
    fresh = (passage for passage in batch.passages if passage.as_is and not batch.evidence[passage.key])
    return [passage.text for passage in fresh if not is_bulk(batch.part_of(passage).length)]


def _make_memories(services: Services, job: Job, batch: _Batch) -> None:
    segments = extract(batch.windows, services.models)
    candidates = [each for passage in batch.passages for each in _candidates(batch, passage, segments[passage.key])]
    urgent = [each for each in candidates if each.statement.kind or not is_bulk(each.part.length)]
    for candidate, vector in zip(urgent, services.models.encode([each.statement.text for each in urgent]), strict=True):
        candidate.vector = vector
    write = partial(_write, services, job, batch, segments, candidates)
    embed(services, write_compared(services, job.bank, candidates, services.judge, write) or ())


def _candidates(batch: _Batch, passage: Passage, segments: list[Segment]) -> list[Candidate]:
    links = batch.evidence[passage.key]
    if passage.key in batch.ruled or (not passage.as_is and any(link.refined for link in links)):
        return []  # A person's ruling, or the LLM's extraction, outranks the local extractor.
    known = {link.text for link in links}
    candidates = []
    for segment in segments:
        if (statement := segment.statement) and statement.text not in known:
            known.add(statement.text)
            said_at = batch.withdrawn.get((passage.document, statement.text), passage).said_at
            part = batch.part_of(passage)
            candidates.append(
                Candidate(statement=statement, sentence=segment.sentence, passage=passage, part=part, said_at=said_at)
            )
    return candidates


def _write(
    services: Services,
    job: Job,
    batch: _Batch,
    segments: dict[int, list[Segment]],
    candidates: list[Candidate],
    tx: Transaction,
    bank: Bank,
) -> set[int]:
    """Write a batch whose candidates are judged, and return the keys of the memories that lack a vector."""
    by_passage = defaultdict(list)
    for place, candidate in enumerate(candidates):
        by_passage[candidate.passage.key].append((place, candidate))
        is_guessed = any(relation.is_guess for relation in candidate.relations.values())
        if is_guessed and candidate.passage.is_spoken and services.models.expects_entailment:
            raise ModelError(f"the entailment model is missing: {services.models.entailment.problem}")
    if (current := tx.jobs.get(job.key)) is None or current.status not in UNFINISHED:
        return set()
    unchanged = _unchanged(tx, batch, segments)
    journals = _journals(services, tx, bank, job, unchanged)
    made: dict[int, int] = {}
    with ExitStack() as stack:
        for journal in journals.values():
            stack.enter_context(journal)
        for passage in unchanged:
            journal, found = journals[passage.document_id], segments[passage.key]
            _record(journal, batch, passage, found, by_passage[passage.key], made)
            if not passage.left_out and any(each.statement.forgets for _, each in by_passage[passage.key]):
                _read_again_after_earlier(tx, job, passage)
        open_to_change = [each for each in unchanged if each.key not in batch.ruled]
        queue_for_llm(services, tx, batch.bank, job, open_to_change, batch.parts)
    return {key for journal in journals.values() for key in journal.without_vector}


def _read_again_after_earlier(tx: Transaction, job: Job, request: Passage) -> None:
    """A request to forget must also reach what was sent before it, and is still unread in a job that it overtook."""
    if earlier := tx.jobs.retains_before(job):
        tx.passages.update(request.key, job=earlier[-1].key, left_out=None)


def _unchanged(tx: Transaction, batch: _Batch, segments: dict[int, list[Segment]]) -> list[Passage]:
    """The batch's passages, except those replaced, retagged or erased meanwhile, and those that quote one."""
    quotes = {
        key: [quote for each in found if each.statement for quote in each.statement.quotes]
        for key, found in segments.items()
    }
    stored = tx.passages.by_key({*quotes, *(quote.passage for found in quotes.values() for quote in found)})
    parts = tx.parts.by_key(batch.parts)
    return [
        passage
        for passage in batch.passages
        if stored.get(passage.key) == passage and parts.get(passage.part or 0) == batch.part_of(passage)
        if all(quote.passage in stored and quote.words in stored[quote.passage].text for quote in quotes[passage.key])
    ]


def _journals(services: Services, tx: Transaction, bank: Bank, job: Job, passages: list[Passage]) -> dict[str, Journal]:
    """A journal for each document, which records changes under the action of the original request."""
    now, document_ids = services.clock(), {passage.document_id for passage in passages}
    actions = tx.actions.of_operation(bank.key, job.id, document_ids)
    return {
        name: Journal(tx, bank, actions[name], now)
        if name in actions
        else Journal.begin(tx, bank, "retain", SYSTEM, now)
        for name in document_ids
    }


def _record(
    journal: Journal,
    batch: _Batch,
    passage: Passage,
    segments: list[Segment],
    candidates: list[tuple[int, Candidate]],
    made: dict[int, int],
) -> None:
    """Write what one passage gave. `made` maps the index of each candidate written so far to its memory's key."""
    if passage.key in batch.ruled:
        journal.tx.passages.update(passage.key, job=None)
        return
    episode = passage.episode or episode_of(journal.tx, passage, segments)
    statements = {segment.statement.text: segment.statement for segment in segments if segment.statement}
    kept = [
        link for link in batch.evidence[passage.key] if link.text in statements or (link.refined and not passage.as_is)
    ]
    reasons = [segment.why for segment in segments if not segment.statement]
    has_memory = bool(kept)
    withdrawn = {each.statement: each.withdraws for each in segments if each.statement}
    for segment in (each for each in segments if each.withdraws and not each.statement):
        retract(journal, segment)
    for place, candidate in candidates:
        revised = resting_on(journal, withdrawn[candidate.statement])
        memory, reason = reconcile(journal, candidate, episode, made, revised=revised)
        if memory:
            made[place], has_memory = memory.key, True
        else:
            reasons.insert(0, reason)
    for link in (link for link in kept if link.text in statements):
        _label_if_bare(journal, link, statements[link.text])
        journal.tx.citations.delete_of(link.key)
        cite(journal, link, statements[link.text])
    if lost := [link for link in batch.evidence[passage.key] if link not in kept]:
        withdraw(journal, lost)
    left_out = None if has_memory else "; ".join(dict.fromkeys(reasons)) or "it has no words"
    journal.tx.passages.update(passage.key, job=None, left_out=left_out, episode=episode, extractor_version=VERSION)


def _label_if_bare(journal: Journal, link: Evidence, statement: Statement) -> None:
    """A chunk that is extracted word for word keeps its memory, and gains labels."""
    memory = journal.tx.memories.get(link.memory)
    if memory and statement.kind and not memory.kind:
        labels = {"kind": statement.kind, "topic": statement.topic, "stage": statement.stage}
        expires_at = journal.expiry(replace(memory, stage=statement.stage), memory.last_said)
        journal.change(memory, "it was labelled", expires_at=expires_at, **labels)


def _drop_withdrawn(services: Services, job: Job, passages: list[Passage]) -> None:
    with services.store.write(job.bank) as tx:
        bank = tx.banks.get(job.bank)
        gone = [passage for passage in tx.passages.by_key(p.key for p in passages).values() if passage.position is None]
        journals = _journals(services, tx, bank, job, gone) if bank else {}
        for document_id, journal in journals.items():
            with journal:
                drop_passages(journal, [passage for passage in gone if passage.document_id == document_id])
    embed(services, {key for journal in journals.values() for key in journal.without_vector})
