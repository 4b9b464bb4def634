"""Retain's second half, which the worker does: passages become memories, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from memsift.domain.bank import Bank
from memsift.domain.config import BankConfig
from memsift.domain.history import SYSTEM
from memsift.domain.job import UNFINISHED, Job
from memsift.domain.memory import Evidence
from memsift.domain.source import Episode, Part, Passage
from memsift.domain.statement import Fate, Statement
from memsift.inference.models import Models
from memsift.language.sentences import pieces
from memsift.language.striking import ERASED, is_struck_out
from memsift.retain.compare import Proposal, compare
from memsift.retain.handover import hand_over, pass_to_llm
from memsift.retain.item import LONGEST_SIFTED
from memsift.retain.journal import Journal
from memsift.retain.reconcile import reconcile
from memsift.retain.sift import EARLIER, InContext, sift
from memsift.retain.support import drop_passages, withdraw
from memsift.retain.vectors import embed
from memsift.services import Services
from memsift.store.store import Transaction

BATCH, BATCH_CHARACTERS = 100, 30_000
CHUNKS_AT_ONCE = 20
LONGEST_PROBLEM = 160
ATTEMPTS = 3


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


def fates_of(passages: Sequence[InContext], config: BankConfig, models: Models) -> list[list[Fate]]:
    gated = [replace(each, passage=_unmarked(each.passage)) for each in passages if not each.passage.as_is]
    sifted = iter(sift(gated, config, models) if gated else [])
    return [_as_is(each.passage) if each.passage.as_is else next(sifted) for each in passages]


def _unmarked(passage: Passage) -> Passage:
    return replace(passage, text=passage.text.replace(ERASED, "\n\n")) if ERASED in passage.text else passage


def _as_is(passage: Passage) -> list[Fate]:
    statement = Statement(text=passage.text, origin="user" if passage.role in ("user", "text") else "assistant")
    fate = Fate(sentence=passage.text, label="chunk", why="it is stored as it is", statement=statement)
    return [] if is_struck_out(passage.text) else [fate]


def _fitting(passages: list[Passage]) -> list[Passage]:
    room = BATCH_CHARACTERS
    return [passage for passage in passages if (room := room - len(passage.text)) >= 0] or passages[:1]


def in_context(tx: Transaction, passages: Sequence[Passage]) -> list[InContext]:
    found = []
    for document, group in groupby(passages, lambda passage: passage.document):
        members = list(group)
        first, last = members[0].position or 0, members[-1].position or 0
        gated = last and not all(passage.as_is for passage in members)
        around = {p.position: p for p in tx.passages.between(document, first - EARLIER, last)} if gated else {}
        episode = tx.episodes.latest(document) if gated else None
        for passage in members:
            at = passage.position or 0
            earlier = [around[position] for position in range(at - EARLIER, at) if position in around]
            found.append(InContext(passage, earlier, working=bool(episode and not episode.solved)))
    return found


def ruled_passages(tx: Transaction, links: Sequence[Evidence]) -> set[int]:
    """Of the passages under these links, the ones that a person has ruled on."""
    ruled = {ruling.memory for ruling in tx.rulings.on(link.memory for link in links)}
    ruled |= tx.inspected.settled(link.memory for link in links)
    return {link.passage for link in links if link.promoted or link.memory in ruled}


def until_committed(services: Services, commit: Callable[[], bool]) -> None:
    """`commit` compares and then writes, and returns False if the bank's memories changed in between."""
    if not any(commit() for _ in range(ATTEMPTS - 1)):
        with services.store.paused():  # The bank keeps changing, so let the others wait this once.
            commit()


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
    return [passage.text for passage in fresh if batch.parts[passage.part or 0].length <= LONGEST_SIFTED]


def _make_memories(services: Services, job: Job, batch: _Batch) -> None:
    fates = fates_of(batch.passages, batch.bank.config, services.models)
    proposals = [
        each for at, found in zip(batch.passages, fates, strict=True) for each in _propose(batch, at.passage, found)
    ]
    prompt = [each for each in proposals if each.statement.kind or each.part.length <= LONGEST_SIFTED]
    for proposal, vector in zip(prompt, services.models.encode([each.statement.text for each in prompt]), strict=True):
        proposal.vector = vector
    until_committed(services, partial(_commit, services, job, batch, fates, proposals))


def _propose(batch: _Batch, passage: Passage, fates: list[Fate]) -> list[Proposal]:
    if passage.key in batch.untouchable:
        return []
    links = batch.evidence[passage.key]
    known = {link.text for link in links}
    proposals = []
    for fate in fates:
        if (statement := fate.statement) and statement.text not in known and not _is_refined(fate, links):
            known.add(statement.text)
            said_at = batch.withdrawn.get((passage.document, statement.text), passage).said_at
            part = batch.parts[passage.part or 0]
            proposals.append(
                Proposal(statement=statement, sentence=fate.sentence, passage=passage, part=part, said_at=said_at)
            )
    return proposals


def _is_refined(fate: Fate, links: list[Evidence]) -> bool:
    return any(link.refined and link.sentence == fate.sentence for link in links)


def _commit(services: Services, job: Job, batch: _Batch, fates: list[list[Fate]], proposals: list[Proposal]) -> bool:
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
            if parts.get(each.passage.part or 0) == batch.parts[each.passage.part or 0]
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
                    hand_over(services, journal, job, passage, batch.parts[passage.part or 0], found)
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
    fates: list[Fate],
    proposals: list[tuple[int, Proposal]],
    made: dict[int, int],
) -> None:
    if passage.key in batch.untouchable:
        journal.tx.passages.update(passage.key, job=None)
        return
    episode = passage.episode or _episode_of(journal.tx, passage, fates)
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


def _episode_of(tx: Transaction, passage: Passage, fates: list[Fate]) -> int | None:
    """A report of a problem opens an episode, and a fix solves it. Conclusions that follow still belong to it."""
    if passage.as_is:
        return None
    episode = tx.episodes.latest(passage.document)
    steps = {fate.statement.step for fate in fates if fate.statement}
    problem = next((fate.sentence for fate in fates if fate.label == "problem" and passage.role == "user"), None)
    if problem and (episode is None or episode.solved):
        opened = Episode(bank=passage.bank, document=passage.document, problem=pieces(problem, LONGEST_PROBLEM)[0])
        episode = tx.episodes.add(opened)
    if episode and "fix" in steps:
        tx.episodes.update(episode.key, solved=True)
    return episode.key if episode and (not episode.solved or steps - {None}) else None


def _drop_withdrawn(services: Services, job: Job, passages: list[Passage]) -> None:
    with services.store.write() as tx:
        bank = tx.banks.get(job.bank)
        gone = [passage for passage in tx.passages.by_key(p.key for p in passages).values() if passage.position is None]
        journals = _journals(services, tx, bank, job, gone) if bank else {}
        for document_id, journal in journals.items():
            with journal:
                drop_passages(journal, [passage for passage in gone if passage.document_id == document_id])
    embed(services, {key for journal in journals.values() for key in journal.without_vector})
