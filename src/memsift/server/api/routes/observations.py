"""Observations and consolidation."""

from pydantic import Field

from memsift.curate import banks, observations
from memsift.domain.json import Json
from memsift.domain.strategies import Pattern, Strategy
from memsift.llm import jobs
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, MemoryId, Paged, Who
from memsift.server.api.shapes import envelope

routes = router(tag="Observations")


class PreviewRequest(Body):
    strategies: list[Strategy] = Field(max_length=100)
    sample_limit: int = Field(5, ge=0, le=100)


@routes.post("/consolidate")
def consolidate(bank_id: str, services: App) -> Json:
    """Make observations again. An LLM, if one is set, also does now what it would have done later."""
    job, was_waiting = observations.request_consolidation(services, bank_id)
    return {"operation_id": job.id, "deduplicated": was_waiting}


@routes.post("/consolidation/recover")
def recover_consolidation(bank_id: str, services: App) -> Json:
    """Try again at once the LLM's work that is waiting after a failure."""
    return {"retried_count": jobs.retry_now(services, bank_id)}


@routes.delete("/observations")
def clear_observations(bank_id: str, services: App, actor: Who) -> Json:
    count = banks.clear(services, bank_id, "observation", actor)
    return {"success": True, "message": f"Deleted {count} observations", "deleted_count": count}


@routes.delete("/memories/{memory_id}/observations")
def clear_observations_of(bank_id: str, memory: MemoryId, services: App, actor: Who) -> Json:
    return {"deleted_count": observations.clear(services, bank_id, memory, actor)}


@routes.get("/observations/scopes")
def observation_scopes(bank_id: str, paging: Paged, services: App) -> Json:
    page = paging.of(observations.count_by_scope(services, bank_id))
    return envelope([{"tags": each.tags, "count": each.count} for each in page.items], page.total, paging, "scopes")


@routes.post("/consolidation-strategies/preview")
def preview_strategies(bank_id: str, body: PreviewRequest, services: App) -> Json:
    """Show which strategy would handle each scope that holds observations. The first that matches wins."""
    scopes = observations.count_by_scope(services, bank_id, body.strategies)

    def summary(matched: list[observations.ScopeCount]) -> Json:
        counts = {"match_count": len(matched), "observation_count": sum(scope.count for scope in matched)}
        return counts | {"samples": matched[: body.sample_limit]}

    def rule(at: int, pattern: Pattern) -> Json:
        matched = [scope for scope in scopes if pattern.matches(scope.tags)]
        return summary(matched) | {"taken_count": sum(scope.handled_by not in (at, None) for scope in matched)}

    return {
        "strategies": [
            {
                "active": each.is_active,
                "claimed_count": sum(scope.handled_by == at for scope in scopes),
                "rules": [rule(at, pattern) for pattern in each.scopes or ()],
            }
            for at, each in enumerate(body.strategies)
        ],
        "default": summary([scope for scope in scopes if scope.handled_by is None]),
        "scopes_scanned": len(scopes),
        "complete": True,
    }
