"""Reading memories, and clearing them."""

from typing import Annotated, Literal

from fastapi import Depends

from memsift.curate import banks, explanation
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.memory import STATES, MemoryType
from memsift.domain.projects import seen_from
from memsift.domain.selection import MemoryFilter
from memsift.domain.tags import TagMatch, tag_filter
from memsift.recall import listing, memories
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import (
    App,
    Dated,
    MemoryId,
    OwnerParameter,
    Paged,
    ProjectParameter,
    TagsParameter,
    Who,
    uuid_in,
)

routes = router(tag="Memory")

TimeField = Literal["created_at", "updated_at", "mentioned_at", "occurred_start", "occurred_end"]
TIME_COLUMNS = {"created_at": "recorded_at", "mentioned_at": "said_at"}
_STATES = {
    "invalidated": STATES[1:],
    "all": STATES,
    "valid": STATES[:1],
    "superseded": ("superseded",),
    "expired": ("expired",),
}


def _filter(
    bank_id: str,
    services: App,
    dates: Dated,
    type: str | None = None,
    q: str | None = None,
    state: str | None = None,
    document_id: str | None = None,
    entity_id: str | None = None,
    consolidation_state: str | None = None,
    tags: TagsParameter = None,
    tags_match: TagMatch = "any",
    time_field: TimeField | None = None,
    owner: OwnerParameter = None,
    project: ProjectParameter = None,
) -> MemoryFilter:
    """Parse the list's filters, which bulk actions take too."""
    if (state or "valid") not in _STATES:
        raise InvalidError(f"state: expected one of {', '.join(_STATES)}")
    if consolidation_state not in (None, "", "pending", "done", "failed"):
        raise InvalidError("consolidation_state: expected one of pending, done, failed")
    return MemoryFilter(
        audience=banks.get(services, bank_id).audience(seen_from(project, tag_filter(tags, tags_match)), owner),
        entity_id=entity_id and uuid_in("entity_id", entity_id),
        states=_STATES[state or "valid"],
        types=(type,) if type else None,
        words=q,
        document_id=document_id or None,
        # Consolidating is part of each write, so nothing is ever pending or failed.
        keys=() if consolidation_state in ("pending", "failed") else None,
        window=dates.on(time_field and TIME_COLUMNS.get(time_field, time_field), "recorded_at"),
    )


ListFilter = Annotated[MemoryFilter, Depends(_filter)]


@routes.get("/memories/list")
def list_memories(bank_id: str, wanted: ListFilter, paging: Paged, services: App) -> Json:
    page, now = listing.list_memories(services, bank_id, wanted, paging), services.clock()
    rows = [
        shapes.memory(bank_id, each, now)
        | {"entities": ", ".join(each.memory.entities), "superseded_by_text": each.successor and each.successor.text}
        for each in page.items
    ]
    return shapes.envelope(rows, page.total, paging)


@routes.get("/memories/{memory_id}")
def get_memory(bank_id: str, memory: MemoryId, services: App, owner: OwnerParameter = None) -> Json:
    return shapes.memory(bank_id, memories.get_memory(services, bank_id, memory, owner), services.clock())


@routes.get("/memories/{memory_id}/history")
def memory_history(bank_id: str, memory: MemoryId, services: App, owner: OwnerParameter = None) -> list[Json]:
    return [
        shapes.history_entry(action, change)
        for action, change in explanation.list_edits(services, bank_id, memory, owner)
    ]


@routes.get("/memories/{memory_id}/why")
def explain_memory(bank_id: str, memory: MemoryId, services: App, owner: OwnerParameter = None) -> Json:
    """Get a memory's sources, episode, predecessors, observations, history and recall count."""
    found, now = explanation.explain(services, bank_id, memory, owner), services.clock()
    shown = {key: shapes.memory(bank_id, each, now) for key, each in found.details.items()}
    tried = [shapes.chunk(bank_id, passage) for passage in found.tried]
    return {
        "memory": shown[found.memory.key],
        "sources": [shapes.chunk(bank_id, p, found.texts[p.key]) | {"sentence": words} for words, p in found.sources],
        "episode": found.episode and {"problem": found.episode.problem, "tried": tried},
        "replaced": [shown[each.key] for each in found.replaced],
        "replaced_by": found.successor and shown[found.successor.key],
        "observations": [shown[each.key] for each in found.observations],
        "facts": [shown[each.key] for each in found.facts],
        "history": [shapes.history_entry(action, change) for action, change in found.history],
        "recall_count": found.recalls,
    }


@routes.delete("/memories")
def clear_memories(bank_id: str, services: App, actor: Who, type: MemoryType | None = None) -> Json:
    count = banks.clear(services, bank_id, type, actor)
    return {"success": True, "message": f"Deleted {count} memories", "deleted_count": count}
