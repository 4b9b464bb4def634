"""What a bank holds, in figures: its tags, its totals and its growth."""

from typing import Literal

from memsift.curate import figures
from memsift.curate.ignored_settings import ignored_settings
from memsift.domain.job import UNFINISHED
from memsift.domain.memory import MEMORY_TYPES
from memsift.domain.selection import Window
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Json, Name, OwnerParameter, Paged
from memsift.server.api.periods import Period, PeriodName
from memsift.server.api.routes.memories import TIME_COLUMNS, TimeField
from memsift.server.api.shapes import envelope, iso

routes = router(tag="Banks")


@routes.get("/tags")
def list_tags(
    bank_id: str,
    paging: Paged,
    services: App,
    q: Name | None = None,
    source: Literal["memories", "mental_models"] = "memories",
    owner: OwnerParameter = None,
) -> Json:
    page = paging.of(figures.count_tags(services, bank_id, q or "*", owner, of_models=source == "mental_models"))
    return envelope([{"tag": tag, "count": count} for tag, count in page.items], page.total, paging)


@routes.get("/stats")
def bank_stats(bank_id: str, services: App, refresh: bool = False) -> Json:
    stats = figures.get_stats(services, bank_id)
    types, jobs = stats.memories_by["type"], stats.jobs_by_status
    return {
        "bank_id": bank_id,
        "total_nodes": sum(types.values()),
        "total_links": stats.evidence,
        "total_documents": stats.documents,
        "total_observations": types.get("observation", 0),
        "nodes_by_fact_type": types,
        "links_by_link_type": {"evidence": stats.evidence},
        "links_by_fact_type": {},
        "links_breakdown": {},
        "pending_operations": sum(jobs.get(status, 0) for status in UNFINISHED),
        "failed_operations": jobs.get("failed", 0),
        "operations_by_status": jobs,
        "last_consolidated_at": None,
        "last_memory_write_at": iso(stats.written_at),
        "pending_consolidation": 0,
        "failed_consolidation": 0,
        "nodes_by_state": stats.memories_by["state"],
        "nodes_by_stage": {stage or "unlabelled": count for stage, count in stats.memories_by["stage"].items()},
        "nodes_by_topic": {topic or "unlabelled": count for topic, count in stats.memories_by["topic"].items()},
        "open_review_items": stats.open_reviews,
        "failing_checks": stats.failing_checks,
        "warnings": ignored_settings(services, stats.bank),
    }


@routes.get("/stats/memories-timeseries")
def memories_timeseries(
    bank_id: str, services: App, period: PeriodName = "7d", time_field: TimeField = "created_at"
) -> Json:
    span, column = Period.ending(services.clock(), period), TIME_COLUMNS.get(time_field, time_field)
    counted = span.count(figures.memory_times(services, bank_id, Window(column, span.starts[0])))
    buckets = [{"time": iso(start), **{kind: each[kind] for kind in MEMORY_TYPES}} for start, each in counted.items()]
    return {"bank_id": bank_id, "period": period, "trunc": span.unit, "time_field": time_field, "buckets": buckets}
