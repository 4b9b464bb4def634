"""Leaving a sifted passage for the LLM to read: plain text at once, a conversation when a stretch has settled."""

from dataclasses import replace
from datetime import timedelta

from memsift.domain.config import BankConfig
from memsift.domain.job import Job
from memsift.domain.source import ForLlm, Part, Passage
from memsift.domain.statement import Segment
from memsift.retain.extract.labels import MEANINGS
from memsift.retain.item import is_bulk
from memsift.retain.journal import Journal
from memsift.services import Services
from memsift.text.blocks import blocks
from memsift.text.normalize import count_tokens

PLAINLY = 0.8
"""How sure the extractor must be for a stretch to cost no call."""
LONGEST_CONTEXT = 400


def prose_of(passage: Passage) -> str:
    """All that the LLM sees of a passage: no tool output, code, pasted pages or recalled memories."""
    prose = "\n".join(block.text.strip() for block in blocks(passage.text) if block.kind == "prose")
    return prose[:LONGEST_CONTEXT] if passage.for_llm == "context" else prose


def need_of(passage: Passage, length: int, segments: list[Segment], config: BankConfig) -> ForLlm | None:
    if passage.role in ("tool", "system"):
        return None
    if passage.as_is:
        return "unread" if config.retain_extraction_mode == "verbatim" and not is_bulk(length) else None
    # A mission may want what the extractor has no use for.
    wanted = ("ask", "task", "info") if config.is_steered else ()
    judged = [segment for segment in segments if segment.label in MEANINGS]
    is_open = any(segment.statement or segment.confidence < PLAINLY or segment.label in wanted for segment in judged)
    return "unread" if is_open else "context" if judged else None


def hand_over(
    services: Services, journal: Journal, job: Job, passage: Passage, part: Part, segments: list[Segment]
) -> None:
    tx, settings = journal.tx, services.settings
    need = need_of(passage, part.length, segments, journal.bank.config.for_strategy(part.strategy))
    if need is None:
        return
    tx.passages.update(passage.key, for_llm=need)
    errand = tx.errands.find("extract", passage.document)
    size = (errand.size if errand else 0) + count_tokens(prose_of(replace(passage, for_llm=need)))
    is_text = passage.role == "text"
    wait = timedelta(seconds=0 if is_text or size >= settings.llm_input_tokens else settings.llm_quiet_seconds)
    is_backing_off = errand is not None and errand.fault is not None
    timing = {} if is_backing_off else {"due_at": journal.now + wait, "attended": is_text}
    tx.errands.queue(passage.bank, "extract", passage.document, journal.now, operation_id=job.id, size=size, **timing)


def pass_to_llm(services: Services, job: Job) -> bool:
    """Move a retain that is otherwise done to the LLM's worker, if it has text to be read at once."""
    if services.llm is None:
        return False
    with services.store.read() as tx:
        if not any(errand.attended for errand in tx.errands.of_operation(job.id)):
            return False
    with services.store.write() as tx:
        tx.jobs.update(job.key, type="retain")
    services.llm_worker.wake()
    return True
