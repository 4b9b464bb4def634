"""Observations and consolidation."""

from collections import Counter

from memsift.api.boundary import router
from memsift.api.fields import App, Json, MemoryId, Paged, Who
from memsift.api.shapes import envelope
from memsift.curate import banks, observations
from memsift.domain.selection import MemoryFilter

routes = router(tag="Observations")


@routes.post("/consolidate")
def consolidate(bank_id: str, services: App) -> Json:
    job, was_waiting = observations.request_consolidation(services, bank_id)
    return {"operation_id": job.id, "deduplicated": was_waiting}


@routes.post("/consolidation/recover")
def recover_consolidation(bank_id: str, services: App) -> Json:
    """A fact and its observation are written together, so no fact is ever left in a failed state."""
    with services.store.read() as tx:
        tx.banks.named(bank_id)
    return {"retried_count": 0}


@routes.delete("/observations")
def clear_observations(bank_id: str, services: App, actor: Who) -> Json:
    count = banks.clear(services, bank_id, "observation", actor)
    return {"success": True, "message": f"Deleted {count} observations", "deleted_count": count}


@routes.delete("/memories/{memory_id}/observations")
def clear_observations_of(bank_id: str, memory: MemoryId, services: App, actor: Who) -> Json:
    return {"deleted_count": observations.clear(services, bank_id, memory, actor)}


@routes.get("/observations/scopes")
def observation_scopes(bank_id: str, paging: Paged, services: App) -> Json:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        found = tx.memories.page(bank.key, MemoryFilter(types=("observation",)), services.clock()).items
    counts = Counter(tuple(sorted(bank.isolating(observation.tags))) for observation in found)
    scopes = [{"tags": tags, "count": count} for tags, count in counts.most_common()]
    return envelope(scopes[paging.offset :][: paging.limit], len(scopes), paging, "scopes")
