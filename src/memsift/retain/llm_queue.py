"""Queueing passages for the LLM, which reads them after the local extractor has."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from memsift.domain.bank import Bank
from memsift.domain.job import Job
from memsift.domain.source import Part, Passage
from memsift.retain.item import is_bulk
from memsift.services import Services
from memsift.store.store import Transaction

CHARACTERS_A_TOKEN = 3


def queue_for_llm(
    services: Services, tx: Transaction, bank: Bank, job: Job, passages: Sequence[Passage], parts: Mapping[int, Part]
) -> None:
    """Mark the passages that the LLM should read, if there is one, and queue their documents."""
    unread = [each for each in passages if services.llm and _is_for_llm(bank, each, parts[each.part or 0])]
    for passage in unread:
        tx.passages.update(passage.key, for_llm="unread")
    for last in {each.document: each for each in unread}.values():
        read_later(services, tx, last, job.id)


def read_later(services: Services, tx: Transaction, last: Passage, parent: str | None, room: int | None = None) -> None:
    """Queue a document for the LLM: a note at once, and a conversation once it is idle or long enough for a call."""
    settings, now, waiting = services.settings, services.clock(), tx.jobs.waiting("extract", last.document)
    if waiting and (waiting.error or waiting.status == "processing"):
        return  # The queued job is backing off, or is running and will find the new passages.
    is_full = tx.passages.unread_length(last.document) >= CHARACTERS_A_TOKEN * (room or settings.llm_input_tokens)
    rested = last.recorded_at + timedelta(seconds=settings.llm_quiet_seconds)
    due_at = now if is_full or not last.is_spoken else max(now, rested)
    tx.jobs.defer(last.bank, "extract", last.document, now, parent=parent, room=room, due_at=due_at)


def hand_to_llm(services: Services, job: Job) -> bool:
    """Move a retain that is otherwise done to the LLM's worker, if it has something to be read at once."""
    if not services.llm:
        return False
    with services.store.read() as tx:
        queued = [each for each in tx.jobs.children(job.id) if not each.error]
    if not any(each.status == "processing" or each.due_at <= services.clock() for each in queued):
        return False
    with services.store.write(job.bank) as tx:
        tx.jobs.update(job.key, type="retain")
    services.llm_worker.wake()
    return True


def _is_for_llm(bank: Bank, passage: Passage, part: Part) -> bool:
    if passage.is_from_program:
        return False
    is_verbatim = bank.config.for_strategy(part.strategy).retain_extraction_mode == "verbatim"
    return not passage.as_is or (is_verbatim and not is_bulk(part.length))
