"""Clearing observations, and making them again."""

from memsift.curate.transaction import journaled
from memsift.domain.history import SYSTEM, Actor
from memsift.domain.job import Job
from memsift.services import Services


def clear(services: Services, bank_id: str, memory_id: str, actor: Actor) -> int:
    """Delete an observation, or those built on a fact. The facts stay."""
    with journaled(services, bank_id, "clear_observations", actor) as journal:
        tx = journal.tx
        memory = tx.memories.named(journal.bank.key, memory_id)
        keys = (
            [memory.key] if memory.type == "observation" else tx.observations.built_on([memory.key]).get(memory.key, [])
        )
        tx.actions.update(journal.action.key, memory_id=memory.id, document_id=memory.document_id)
        for key in keys:
            journal.remove(key)
    return len(keys)


def request_consolidation(services: Services, bank_id: str) -> tuple[Job, bool]:
    """Queue a consolidation. Returns the job, and whether it was already queued."""
    with services.store.write() as tx:
        bank = tx.banks.named(bank_id)
        waiting = [
            job for job in tx.jobs.unfinished(bank.key) if (job.type, job.status) == ("consolidation", "pending")
        ]
        job = waiting[0] if waiting else tx.jobs.add(Job.new(bank.key, "consolidation", services.clock()))
    services.llm_worker.wake()
    return job, bool(waiting)


def consolidate(services: Services, job: Job) -> bool:
    with services.store.read() as tx:
        bank = tx.banks.get(job.bank)
    if bank:
        with journaled(services, bank.id, "consolidation", SYSTEM, operation_id=job.id) as journal:
            journal.episodes.update(episode.key for episode in journal.tx.episodes.solved(bank.key))
    return False
