"""Banks: their profile, settings and statistics."""

from typing import Any, Literal

from memsift.curate import banks, stats
from memsift.domain.bank import Bank
from memsift.domain.config import BankConfig, Trait
from memsift.domain.errors import InvalidError
from memsift.domain.job import UNFINISHED
from memsift.domain.json import Json
from memsift.domain.memory import MEMORY_TYPES
from memsift.domain.selection import Window
from memsift.server.api.boundary import BANKS, router
from memsift.server.api.fields import App, Body, Granted, Name, OwnerParameter, Paged, Who, Words
from memsift.server.api.ignored_settings import ignored_settings
from memsift.server.api.routes.memories import TIME_COLUMNS, TimeField
from memsift.server.api.shapes import envelope, iso
from memsift.server.api.time_buckets import PeriodName, TimeBuckets
from memsift.services import Services

routes = router(BANKS, tag="Banks")

_TRAITS = ("skepticism", "literalism", "empathy")
Disposition = dict[Literal["skepticism", "literalism", "empathy"], Trait]


class BankRequest(Body):
    name: Name | None = None
    disposition: Disposition | None = None
    disposition_skepticism: Trait | None = None
    disposition_literalism: Trait | None = None
    disposition_empathy: Trait | None = None
    mission: str | None = None
    background: str | None = None
    reflect_mission: str | None = None
    retain_mission: str | None = None
    retain_extraction_mode: str | None = None
    retain_custom_instructions: str | None = None
    retain_chunk_size: int | None = None
    retain_structured_chunk_size: int | None = None
    retain_max_attachments_per_chunk: int | None = None
    observations_mission: str | None = None
    enable_observations: bool | None = None
    enable_text_search: bool | None = None
    enable_temporal_retrieval: bool | None = None
    enable_graph_retrieval: bool | None = None
    enable_reranking: bool | None = None

    def settings(self) -> dict[str, Any]:
        older = {f"disposition_{trait}": value for trait, value in (self.disposition or {}).items()}
        mission = self.background if self.mission is None else self.mission
        named = self.model_dump(include=set(BankConfig.model_fields), exclude_none=True)
        return older | ({} if mission is None else {"reflect_mission": mission}) | named


class ProfileRequest(Body):
    disposition: Disposition


class BackgroundRequest(Body):
    content: Words
    update_disposition: bool = False


@routes.get("")
def list_banks(paging: Paged, services: App, grant: Granted, q: str | None = None) -> Json:
    page = stats.list_banks(services, grant, q, paging, count=True)
    rows: list[Json] = [
        _profile(each.bank)
        | {
            "fact_count": each.memories,
            "last_document_at": iso(each.written_at),
            "last_write_at": iso(each.bank.updated_at),
            "display_alias": None,
            "matched_aliases": [],
        }
        for each in page.items
    ]
    return envelope(rows, page.total, paging, "banks")


@routes.get("/{bank_id}")
@routes.get("/{bank_id}/profile", deprecated=True)
def get_bank(bank_id: str, services: App) -> Json:
    return _profile(banks.get(services, bank_id))


@routes.put("/{bank_id}")
def put_bank(bank_id: str, body: BankRequest, services: App, actor: Who) -> Json:
    bank = banks.configure(services, bank_id, body.settings(), actor, name=body.name)
    return _profile(bank) | {"warnings": ignored_settings(services, bank)}


@routes.patch("/{bank_id}")
def patch_bank(bank_id: str, body: BankRequest, services: App, actor: Who) -> Json:
    banks.get(services, bank_id)
    return put_bank(bank_id, body, services, actor)


@routes.delete("/{bank_id}")
def delete_bank(bank_id: str, services: App) -> Json:
    return {
        "success": True,
        "message": f"Deleted the bank '{bank_id}'",
        "deleted_count": banks.delete(services, bank_id),
    }


@routes.put("/{bank_id}/profile", deprecated=True)
def put_profile(bank_id: str, body: ProfileRequest, services: App, actor: Who) -> Json:
    return put_bank(bank_id, BankRequest(disposition=body.disposition), services, actor)


@routes.post("/{bank_id}/background", deprecated=True)
def add_background(bank_id: str, body: BackgroundRequest, services: App, actor: Who) -> Json:
    """Add a paragraph to `reflect_mission`."""
    bank = banks.extend_mission(services, bank_id, body.content, actor)
    ignored = ["update_disposition has no effect in memsift"] if body.update_disposition else []
    return _profile(bank) | {"warnings": [*ignored, *ignored_settings(services, bank)]}


@routes.post("/{bank_id}/clone", status_code=202)
def clone_bank(
    bank_id: str,
    target_bank_id: str,
    services: App,
    actor: Who,
    include_data: bool = True,
    include_bank_config: bool = True,
    include_history: bool = False,
) -> Json:
    """Copy a bank. History always comes with the data, since rulings and undo rest on it."""
    job = banks.clone(services, bank_id, target_bank_id, actor, data=include_data, config=include_bank_config)
    return {"operation_id": job.id, "status": job.status}


@routes.get("/{bank_id}/config")
def get_config(bank_id: str, services: App) -> Json:
    return _config(services, banks.get(services, bank_id))


@routes.patch("/{bank_id}/config")
def patch_config(bank_id: str, body: Json, services: App, actor: Who) -> Json:
    """Change settings, sent with or without Hindsight's `updates` wrapper."""
    updates = body.get("updates", body)
    if not isinstance(updates, dict):
        raise InvalidError("updates: expected an object of settings")
    return _config(services, banks.configure(services, bank_id, updates, actor))


@routes.delete("/{bank_id}/config")
def reset_config(bank_id: str, services: App, actor: Who) -> Json:
    if banks.find(services, bank_id) is None:
        return {"bank_id": bank_id, "config": BankConfig().model_dump(), "overrides": {}, "warnings": []}
    return _config(services, banks.configure(services, bank_id, None, actor))


def _profile(bank: Bank) -> Json:
    mission = bank.config.reflect_mission or ""
    return {
        "bank_id": bank.id,
        "name": bank.name,
        "disposition": {trait: getattr(bank.config, f"disposition_{trait}") or 3 for trait in _TRAITS},
        "mission": mission,
        "background": mission,
        "created_at": iso(bank.created_at),
        "updated_at": iso(bank.updated_at),
    }


def _config(services: Services, bank: Bank) -> Json:
    warnings = ignored_settings(services, bank)
    return {"bank_id": bank.id, "config": bank.config.model_dump(), "overrides": bank.overrides, "warnings": warnings}


@routes.get("/{bank_id}/tags")
def list_tags(
    bank_id: str,
    paging: Paged,
    services: App,
    q: Name | None = None,
    source: Literal["memories", "mental_models"] = "memories",
    owner: OwnerParameter = None,
) -> Json:
    page = paging.of(stats.count_tags(services, bank_id, q or "*", owner, of_models=source == "mental_models"))
    return envelope([{"tag": tag, "count": count} for tag, count in page.items], page.total, paging)


@routes.get("/{bank_id}/stats")
def bank_stats(bank_id: str, services: App, refresh: bool = False) -> Json:
    found = stats.get_stats(services, bank_id)
    types, jobs = found.memories_by["type"], found.jobs_by_status
    return {
        "bank_id": bank_id,
        "total_nodes": sum(types.values()),
        "total_links": found.evidence,
        "total_documents": found.documents,
        "total_observations": types.get("observation", 0),
        "nodes_by_fact_type": types,
        "links_by_link_type": {"evidence": found.evidence},
        "links_by_fact_type": {},
        "links_breakdown": {},
        "pending_operations": sum(jobs.get(status, 0) for status in UNFINISHED),
        "failed_operations": jobs.get("failed", 0),
        "operations_by_status": jobs,
        "last_consolidated_at": None,
        "last_memory_write_at": iso(found.written_at),
        "pending_consolidation": 0,
        "failed_consolidation": 0,
        "nodes_by_state": found.memories_by["state"],
        "nodes_by_stage": {stage or "unlabelled": count for stage, count in found.memories_by["stage"].items()},
        "nodes_by_topic": {topic or "unlabelled": count for topic, count in found.memories_by["topic"].items()},
        "open_review_items": found.open_reviews,
        "failing_checks": found.failing_checks,
        "warnings": ignored_settings(services, found.bank),
    }


@routes.get("/{bank_id}/stats/memories-timeseries")
def memories_timeseries(
    bank_id: str, services: App, period: PeriodName = "7d", time_field: TimeField = "created_at"
) -> Json:
    span, column = TimeBuckets.ending(services.clock(), period), TIME_COLUMNS.get(time_field, time_field)
    grouped = span.group(stats.memory_times(services, bank_id, Window(column, span.starts[0])))
    buckets = [
        {"time": iso(start), **{kind: types.count(kind) for kind in MEMORY_TYPES}} for start, types in grouped.items()
    ]
    return {"bank_id": bank_id, "period": period, "trunc": span.unit, "time_field": time_field, "buckets": buckets}
