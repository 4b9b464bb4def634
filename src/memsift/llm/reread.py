"""The `extract` job: the LLM reads a document's next window, and its result replaces the local one."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import accumulate

from memsift.domain.bank import Bank
from memsift.domain.history import LLM
from memsift.domain.job import Job
from memsift.domain.memory import FORGOTTEN, UNDONE, Evidence
from memsift.domain.source import Part, Passage
from memsift.llm.calls import Caller
from memsift.llm.drafts import Related, Replacement, propose, related_to
from memsift.llm.judge import LlmJudge
from memsift.llm.observe import is_observable, mission_for
from memsift.llm.turns import size_of
from memsift.retain.compare import write_compared
from memsift.retain.extract.labels import MEANINGS
from memsift.retain.extract.windows import Window, stored_windows
from memsift.retain.journal import Journal
from memsift.retain.llm_queue import read_later
from memsift.retain.process import ruled_passages
from memsift.retain.vectors import embed
from memsift.services import Services
from memsift.store.store import Transaction

MOST_PASSAGES = 400
LONGEST_NOTES = 1500  # Tokens. Nearly all of a note is kept, so the answer is longer than the question.
OBSERVING_WAITS = {True: timedelta(seconds=30), False: timedelta(days=7)}
"""The delay before observing, by urgency. A conversation's facts can wait, so that a week's share one call."""


@dataclass(frozen=True, slots=True)
class _NextWindow:
    bank: Bank
    passages: list[Passage]
    window: Window | None
    """The window of the passages that no person has ruled on. None if they are not worth a call."""
    parts: dict[int, Part]
    links: list[Evidence]
    is_last: bool


def reread(caller: Caller, job: Job) -> None:
    services = caller.services
    with services.store.read() as tx:
        read = _next(services, tx, job)
        rested = read and _worth_waiting_for(services, tx, job, read)
    if rested:
        with services.store.write(job.bank) as tx:
            tx.jobs.update(job.key, status="pending", due_at=rested, failures=job.failures)
        return
    if read is None or read.window is None:
        with services.store.write(job.bank) as tx:
            _move_on(services, tx, job, read.passages if read else [])
        return
    window = read.window
    related = related_to(services, read.bank, window, read.parts[window.wanted[0].part or 0], read.links)
    plan, extractor = propose(caller, window, read.parts, related, read.links)
    for candidate, vector in zip(
        plan.candidates, services.models.encode([each.statement.text for each in plan.candidates]), strict=True
    ):
        verdict = extractor.verdicts[candidate.statement.text]
        candidate.vector, candidate.named = vector, (*verdict.same, *verdict.replaces)
    judge = LlmJudge(extractor.verdicts, related.shown, services.judge)
    write = partial(_write, services, job, read, related, plan)
    if (without_vector := write_compared(services, job.bank, plan.candidates, judge, write)) is None:
        with services.store.write(job.bank) as tx:
            tx.jobs.update(job.key, status="pending", due_at=services.clock())
    embed(services, without_vector or ())


def smaller_room(services: Services, tx: Transaction, job: Job) -> int | None:
    """A smaller token limit for the retry: a third of what was sent. None if the passages cannot be split."""
    read = _next(services, tx, job)
    return max(size_of(read.passages) // 3, 1) if read and len(read.passages) > 1 else None


def skip(services: Services, tx: Transaction, job: Job) -> None:
    read = _next(services, tx, job)
    _move_on(
        services, tx, replace(job, room=job.room or services.settings.llm_input_tokens), read.passages if read else []
    )


def _next(services: Services, tx: Transaction, job: Job) -> _NextWindow | None:
    """As many unread passages as fit, of one scope and one strategy."""
    bank, unread = tx.banks.get(job.bank), tx.passages.unread(job.subject, MOST_PASSAGES)
    if bank is None or not unread:
        return None
    room = job.room or services.settings.llm_input_tokens
    room = min(room, LONGEST_NOTES) if unread[0].role == "text" else room
    fitting = sum(size <= room for size in accumulate(size_of([each]) for each in unread))
    window = stored_windows(tx, bank, unread[: max(fitting, 1)])[0]
    passages, links = list(window.wanted), tx.evidence.in_passages(each.key for each in window.passages)
    settled = _settled(tx, bank, links)
    wanted, around = ([each for each in group if each.key not in settled] for group in (passages, window.passages))
    around = wanted if job.room else around  # The context may be what was too long, or was refused.
    is_open = any(_may_hold_something(each, window) for each in wanted)
    return _NextWindow(
        bank,
        passages,
        replace(window, wanted=wanted, passages=around) if is_open else None,
        tx.parts.by_key({each.part for each in passages}),
        [link for link in links if link.passage in {each.key for each in wanted}],
        is_last=len(passages) == len(unread) < MOST_PASSAGES,
    )


def _worth_waiting_for(services: Services, tx: Transaction, job: Job, read: _NextWindow) -> datetime | None:
    """When to try again, if the conversation is still active and only filled a call with logs that are not sent."""
    last, parent = read.passages[-1], tx.jobs.find(job.parent) if job.parent else None
    rested = last.recorded_at + timedelta(seconds=services.settings.llm_quiet_seconds)
    is_hurried = parent is not None and parent.type == "consolidation"
    return rested if read.is_last and last.is_spoken and rested > services.clock() and not is_hurried else None


def _settled(tx: Transaction, bank: Bank, links: list[Evidence]) -> set[int]:
    """The passages whose memories a person has ruled on, vouched for, pinned or edited."""
    memories = tx.memories.by_key(link.memory for link in links)
    theirs = tx.inspected.vouched(bank.key, memories)
    theirs |= {
        key for key, each in memories.items() if each.pinned or each.edited_at or each.reason in (FORGOTTEN, UNDONE)
    }
    return ruled_passages(tx, links) | {link.passage for link in links if link.memory in theirs}


def _may_hold_something(passage: Passage, window: Window) -> bool:
    return passage.role != "assistant" and (window.config.is_steered or passage.left_out != MEANINGS["chat"].why)


def _write(
    services: Services, job: Job, read: _NextWindow, related: Related, plan: Replacement, tx: Transaction, bank: Bank
) -> set[int]:
    if not _is_unchanged(tx, bank, read, related):
        tx.jobs.update(job.key, status="pending", due_at=services.clock())
        return set()
    about = {"document_id": read.passages[0].document_id, "operation_id": job.parent}
    with Journal.begin(tx, bank, "refine", LLM, services.clock(), **about) as journal:
        plan.apply(journal)
    _observe_later(journal, read.passages)
    _move_on(services, tx, job, read.passages)
    return journal.without_vector


def _observe_later(journal: Journal, passages: list[Passage]) -> None:
    tx, bank = journal.tx, journal.bank
    if bank.config.enable_observations and bank.config.enable_auto_consolidation:
        links = tx.evidence.in_passages(each.key for each in passages)
        for fact in filter(is_observable, tx.memories.by_key(link.memory for link in links).values()):
            wait = OBSERVING_WAITS[bool(mission_for(bank, fact)) or not passages[0].is_spoken]
            tx.jobs.defer(bank.key, "observe", fact.key, journal.now, due_at=journal.now + wait)


def _is_unchanged(tx: Transaction, bank: Bank, read: _NextWindow, related: Related) -> bool:
    """Whether nothing was erased, replaced or ruled on during the call. The answer must not bring such text back."""
    window, memories = read.window or Window([], [], bank.config), related.drafts | related.others
    stored, links = (
        tx.passages.by_key(each.key for each in window.passages),
        tx.evidence.in_passages(each.key for each in window.wanted),
    )
    current = tx.memories.by_key(memories)
    return (
        all(each.key in stored and stored[each.key].digest == each.digest for each in window.passages)
        and all(stored[each.key] == each for each in window.wanted)
        and all(
            key in current and (current[key].text, current[key].state) == (each.text, each.state)
            for key, each in memories.items()
        )
        and tx.parts.by_key(read.parts) == read.parts
        and links == read.links
        and not _settled(tx, bank, links)
    )


def _move_on(services: Services, tx: Transaction, job: Job, read: list[Passage]) -> None:
    tx.passages.mark_read(job.subject, [passage.key for passage in read])
    tx.jobs.delete([job.key])
    if rest := tx.passages.unread(job.subject, MOST_PASSAGES):
        read_later(services, tx, rest[-1], job.parent, room=job.room)
