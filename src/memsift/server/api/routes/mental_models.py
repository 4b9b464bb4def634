"""Mental models: saved answers to standing questions."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from memsift.curate import mental_models
from memsift.domain.json import Json
from memsift.domain.llm import FAULTS
from memsift.domain.memory import Memory
from memsift.domain.mental_model import MentalModel, Trigger
from memsift.domain.tags import tag_filter
from memsift.llm import usage
from memsift.llm.reflect import require_schema
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Name, NotBlank, Paged, Tags, TagsParameter, Who, Words
from memsift.server.api.routes import reflect
from memsift.server.api.shapes import iso
from memsift.server.api.tag_groups import Filtered

routes = router(tag="Mental models")

ModelId = Annotated[Name, Field(pattern=r"^[^/\s]*[^/\s.][^/\s]*$")]
Detail = Literal["metadata", "content", "full"]


class ModelChange(Body):
    name: Annotated[Name, NotBlank] | None = None
    source_query: Words | None = None
    tags: Tags | None = None
    max_tokens: Annotated[int, Field(ge=1, le=100_000)] | None = None
    trigger: Trigger | None = None

    @model_validator(mode="after")
    def _usable_trigger(self) -> Self:
        if self.trigger:
            Filtered(tag_groups=self.trigger.tag_groups)
            if self.trigger.refresh_cron and self.trigger.refresh_after_consolidation:
                raise ValueError("trigger: set refresh_cron or refresh_after_consolidation, not both")
        return self

    def fields(self) -> Json:
        if self.trigger and self.trigger.response_schema:
            require_schema(self.trigger.response_schema)
        trigger = {"trigger": self.trigger.model_dump(exclude_unset=True)} if self.trigger else {}
        return self.model_dump(exclude_none=True) | trigger


class NewModel(ModelChange):
    id: ModelId | None = None
    name: Annotated[Name, NotBlank]
    source_query: Words


class RefreshRequest(Body):
    mode: Literal["full"] | None = None


@routes.get("/mental-models")
def list_mental_models(
    bank_id: str,
    paging: Paged,
    services: App,
    tags: TagsParameter = None,
    tags_match: Literal["any", "all", "exact"] = "any",
    detail: Detail = "metadata",
    exclude_knowledge_pages: bool = False,
) -> Json:
    page, now = mental_models.list_models(services, bank_id, tag_filter(tags, tags_match), paging), services.clock()
    return shapes.envelope([_model(bank_id, each, detail, now) for each in page.items], page.total, paging)


@routes.post("/mental-models")
def create_mental_model(bank_id: str, body: NewModel, services: App, actor: Who) -> Json:
    model, job = mental_models.create(services, bank_id, actor, **body.fields())
    return {"mental_model_id": model.id, "operation_id": job.id, "warnings": _warnings(model)}


@routes.get("/mental-models/{mental_model_id}")
def get_mental_model(bank_id: str, mental_model_id: str, services: App, detail: Detail = "full") -> Json:
    """Get a mental model. Its content is empty while it is out of service."""
    return _model(bank_id, mental_models.get(services, bank_id, mental_model_id), detail, services.clock())


@routes.patch("/mental-models/{mental_model_id}")
def update_mental_model(bank_id: str, mental_model_id: str, body: ModelChange, services: App, actor: Who) -> Json:
    mental_models.update(services, bank_id, mental_model_id, actor, **body.fields())
    return get_mental_model(bank_id, mental_model_id, services)


@routes.delete("/mental-models/{mental_model_id}")
def delete_mental_model(bank_id: str, mental_model_id: str, services: App, actor: Who) -> Json:
    mental_models.delete(services, bank_id, mental_model_id, actor)
    return {"status": "deleted"}


@routes.get("/mental-models/{mental_model_id}/history")
def mental_model_history(bank_id: str, mental_model_id: str, services: App) -> list[Json]:
    return [
        {"previous_content": each.content, "previous_reflect_response": None, "changed_at": iso(each.changed_at)}
        for each in mental_models.list_versions(services, bank_id, mental_model_id)
    ]


@routes.post("/mental-models/{mental_model_id}/refresh")
def refresh_mental_model(
    bank_id: str, mental_model_id: str, services: App, actor: Who, body: RefreshRequest | None = None
) -> Json:
    job = mental_models.request_refresh(services, bank_id, mental_model_id, actor)
    return {"operation_id": job.id, "status": "queued"}


@routes.post("/mental-models/{mental_model_id}/clear")
def clear_mental_model(bank_id: str, mental_model_id: str, services: App, actor: Who) -> Json:
    mental_models.clear(services, bank_id, mental_model_id, actor)
    return get_mental_model(bank_id, mental_model_id, services)


@routes.post("/mental-models/{mental_model_id}/dry-run-refresh")
def dry_run_refresh(bank_id: str, mental_model_id: str, services: App) -> Json:
    """Show what a refresh would write. Nothing is stored."""
    preview = mental_models.preview_refresh(services, bank_id, mental_model_id)
    model, drafted, now = preview.model, preview.answer, preview.began_at
    rules, current, text, would_write = model.rules, preview.current, drafted.reflection.text, preview.would_write
    outcome = "content_unchanged" if text == current else "content_written"
    run = {
        "effective_mode": "full",
        "outcome": outcome if would_write else "refresh_failed_empty_candidate",
        "usage": usage.tokens_of(drafted.requests),
        "duration_ms": round((services.clock() - now).total_seconds() * 1000),
        "warnings": reflect.warnings(drafted),
    }
    scope = rules.model_dump(include={"tag_groups", "fact_types"}) | {"tags": model.tags, "exclude_mental_models": True}
    return run | {
        "mental_model_id": model.id,
        "name": model.name,
        "requested_mode": rules.mode,
        "would_persist": would_write,
        "scope": scope | {"tags_match": rules.tags_match or "all_strict"},
        "window": {"created_after": None, "created_before": iso(now), "watermark": iso(model.refreshed_at)},
        "facts": {
            "retrieved": Counter(memory.type for memory in drafted.read),
            "used": Counter(memory.type for memory in drafted.reflection.cited),
        },
        "based_on": _by_type(bank_id, drafted.reflection.cited),
        "current_content": current,
        "candidate_content": text,
        "preview_content": text if would_write else current,
        "diff": "\n".join(difflib.unified_diff(current.splitlines(), text.splitlines(), "current", "new", lineterm="")),
        "trace": run | {"tool_calls": [], "llm_calls": reflect.llm_calls(drafted)},
    }


def _model(bank_id: str, found: mental_models.ModelDetails, detail: Detail, now: datetime) -> Json:
    model = found.model
    shown: Json = {
        "id": model.id,
        "bank_id": bank_id,
        "name": model.name,
        "tags": model.tags,
        "created_at": iso(model.created_at),
        **dict.fromkeys(
            ("last_refreshed_at", "last_full_refreshed_at", "last_memory_seen_at"), iso(model.refreshed_at)
        ),
        "last_refresh_failed_at": iso(model.failed_at),
        "last_refresh_error": model.fault and FAULTS[model.fault],
        "warnings": _warnings(model),
        "is_knowledge_page": False,
        "is_stale": found.is_stale,
        "out_of_service": model.is_out_of_service(now),
        **dict.fromkeys(("source_query", "content", "max_tokens", "trigger", "reflect_response")),
    }
    content = model.content_at(now)
    if detail != "metadata":
        shown |= {"source_query": model.source_query, "content": content, "max_tokens": model.max_tokens}
        shown["trigger"] = model.rules.model_dump()
    if detail == "full" and content:
        based_on = _by_type(bank_id, sorted(found.cited, key=lambda memory: memory.key))
        shown["reflect_response"] = {"text": content, "based_on": based_on, "structured_output": model.structured}
    return shown


def _warnings(model: MentalModel) -> list[str]:
    return [f"trigger.{name} is stored, but has no effect in memsift" for name in model.rules.inert]


def _by_type(bank_id: str, memories: Iterable[Memory]) -> dict[str, list[Json]]:
    grouped = defaultdict(list)
    for memory in memories:
        grouped[memory.type].append(shapes.fact(bank_id, memory))
    return dict(grouped.items())
