"""The audit trail. It holds ids and counts, never text."""

from collections import Counter

from memsift.curate import audit_trail
from memsift.domain.json import Json
from memsift.domain.selection import Paging, Window
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Count, Dated
from memsift.server.api.shapes import audit_entry, envelope, iso
from memsift.server.api.time_buckets import PeriodName, TimeBuckets

routes = router(tag="Audit")


@routes.get("/audit-logs")
def list_audit_logs(
    bank_id: str,
    dates: Dated,
    services: App,
    action: str | None = None,
    transport: str | None = None,
    actor: str | None = None,
    limit: Count = 50,
    offset: Count = 0,
) -> Json:
    paging = Paging(limit, offset)
    page = audit_trail.list_actions(
        services, bank_id, dates.on(None, "at"), paging, name=action, transport=transport, actor=actor
    )
    return {"bank_id": bank_id} | envelope([audit_entry(bank_id, each) for each in page.items], page.total, paging)


@routes.get("/audit-logs/stats")
def audit_log_stats(bank_id: str, services: App, action: str | None = None, period: PeriodName = "7d") -> Json:
    span = TimeBuckets.ending(services.clock(), period)
    found = audit_trail.list_actions(services, bank_id, Window("at", span.starts[0]), name=action).items
    grouped = span.group((each.at, each.name) for each in found)
    buckets = [
        {"time": iso(start), "actions": Counter(names), "total": len(names)}
        for start, names in grouped.items()
        if names
    ]
    return {"bank_id": bank_id, "period": period, "trunc": span.unit, "start": iso(span.starts[0]), "buckets": buckets}


@routes.get("/audit-logs/{log_id}")
def get_audit_log(bank_id: str, log_id: str, services: App) -> Json:
    action, changed = audit_trail.get_action(services, bank_id, log_id)
    return audit_entry(bank_id, action) | {"request": None, "response": {"memory_ids": [m.id for m in changed.items]}}
