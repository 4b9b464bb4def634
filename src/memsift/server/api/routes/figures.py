"""What a bank holds, in figures: its tags, its totals and its growth."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import Literal

from memsift.curate.ignored_settings import ignored_settings
from memsift.domain.job import UNFINISHED
from memsift.domain.memory import MEMORY_TYPES, STATES
from memsift.domain.selection import MemoryFilter, Paging, Window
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
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        if source == "memories":
            counts = tx.memories.count_tags(
                bank.key, MemoryFilter(audience=bank.audience(owner=owner)), services.clock()
            )
        else:
            counts = Counter(tag for model in tx.mental_models.page(bank.key).items for tag in set(model.tags))
    pattern = re.sub(r"[?\[]", r"[\g<0>]", (q or "*").casefold())  # Only the star is a wildcard.
    names = sorted((tag for tag in counts if fnmatchcase(tag.casefold(), pattern)), key=lambda tag: (-counts[tag], tag))
    return envelope(
        [{"tag": tag, "count": counts[tag]} for tag in names[paging.offset :][: paging.limit]], len(names), paging
    )


@routes.get("/stats")
def bank_stats(bank_id: str, services: App, refresh: bool = False) -> Json:
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        types, stages, topics = (
            tx.memories.count_by(by, bank.key, MemoryFilter(), now) for by in ("type", "stage", "topic")
        )
        jobs, links = tx.jobs.count_by_status(bank.key), tx.evidence.count(bank.key)
        return {
            "bank_id": bank_id,
            "total_nodes": sum(types.values()),
            "total_links": links,
            "total_documents": tx.documents.count(bank.key),
            "total_observations": types.get("observation", 0),
            "nodes_by_fact_type": types,
            "links_by_link_type": {"evidence": links},
            "links_by_fact_type": {},
            "links_breakdown": {},
            "pending_operations": sum(jobs.get(status, 0) for status in UNFINISHED),
            "failed_operations": jobs.get("failed", 0),
            "operations_by_status": jobs,
            "last_consolidated_at": None,
            "last_memory_write_at": iso(tx.documents.last_written(bank.key)),
            "pending_consolidation": 0,
            "failed_consolidation": 0,
            "nodes_by_state": tx.memories.count_by("state", bank.key, MemoryFilter(states=STATES), now),
            "nodes_by_stage": {stage or "unlabelled": count for stage, count in stages.items()},
            "nodes_by_topic": {topic or "unlabelled": count for topic, count in topics.items()},
            "open_review_items": tx.reviews.open(bank.key, Paging(0)).total,
            "failing_checks": sum(check.passed is False for check in tx.checks.of(bank.key)),
            "warnings": ignored_settings(services, bank),
        }


@routes.get("/stats/memories-timeseries")
def memories_timeseries(
    bank_id: str, services: App, period: PeriodName = "7d", time_field: TimeField = "created_at"
) -> Json:
    span, column = Period.ending(services.clock(), period), TIME_COLUMNS.get(time_field, time_field)
    with services.store.read() as tx:
        wanted = MemoryFilter(window=Window(column, span.starts[0]))
        counted = span.count(tx.memories.times(column, tx.banks.named(bank_id).key, wanted, services.clock()))
    buckets = [{"time": iso(start), **{kind: each[kind] for kind in MEMORY_TYPES}} for start, each in counted.items()]
    return {"bank_id": bank_id, "period": period, "trunc": span.unit, "time_field": time_field, "buckets": buckets}
