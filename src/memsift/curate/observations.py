"""Counting and clearing observations, making them again, and previewing consolidation strategies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memsift.domain.history import Actor
from memsift.domain.job import Job
from memsift.domain.selection import MemoryFilter
from memsift.domain.strategies import Strategy, first_claiming
from memsift.retain.transaction import journaled
from memsift.services import Services


@dataclass(frozen=True, slots=True)
class ScopeCount:
    tags: tuple[str, ...]
    count: int
    handled_by: int | None
    """The index of the first strategy that claims the scope."""


def count_by_scope(services: Services, bank_id: str, strategies: Sequence[Strategy] = ()) -> list[ScopeCount]:
    """How many observations each set of isolating tags has, the largest first."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        found = tx.memories.page(bank.key, MemoryFilter(types=("observation",)), services.clock()).items
    counts = Counter(tuple(sorted(bank.isolating(observation.tags))) for observation in found)
    return [ScopeCount(tags, count, first_claiming(strategies, tags)) for tags, count in counts.most_common()]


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
    with services.store.write(bank_id) as tx:
        bank = tx.banks.named(bank_id)
        waiting = [
            job for job in tx.jobs.unfinished(bank.key) if (job.type, job.status) == ("consolidation", "pending")
        ]
        job = waiting[0] if waiting else tx.jobs.add(Job.new(bank.key, "consolidation", services.clock()))
    services.llm_worker.wake()
    return job, bool(waiting)
