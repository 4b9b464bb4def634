"""Editing, correcting, retiring, restoring, pinning, promoting, undoing and erasing."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from memsift.curate import actions, bulk
from memsift.curate.actions import ActionResult, OldValueMatch, Target
from memsift.curate.erasure import erase
from memsift.curate.promote import promote
from memsift.curate.undo import undo
from memsift.domain.errors import NotFoundError
from memsift.domain.json import Json
from memsift.domain.memory import Kind, Stage
from memsift.recall.memories import details_of
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Granted, MemoryId, Name, Prose, Time, Who, time_in
from memsift.server.api.routes.memories import ListFilter
from memsift.services import Services

routes = router(tag="Corrections")

PREVIEWED = 50
_TIMES = {"occurred_start": "occurred_start", "occurred_end": "occurred_end", "mentioned_at": "said_at"}


class Reasoned(Body):
    reason: Prose | None = None
    if_updated_at: Time | None = Field(None, description="Refuse with 409 unless this is still its `updated_at`.")


class MemoryChange(Reasoned):
    text: Prose | None = None
    context: Prose | None = None
    occurred_start: str | None = None
    occurred_end: str | None = None
    mentioned_at: str | None = None
    fact_type: Literal["world", "experience"] | None = None
    entities: Annotated[list[Name], Field(max_length=200)] | None = None
    resolve_entities: bool = True
    state: Literal["valid", "invalidated"] | None = None
    kind: Kind | None = None
    topic: Name | None = None
    stage: Stage | None = None
    pinned: bool | None = None
    project: Name | None = Field(None, description="Move it to this project or, with an empty name, out of any.")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_dump(exclude={*Reasoned.model_fields, "resolve_entities"}, exclude_none=True):
            raise ValueError("name at least one field to change")
        return self

    def values(self) -> dict[str, Any]:
        given = self.model_dump(exclude={*Reasoned.model_fields, "resolve_entities", "state"}, exclude_none=True)
        times = {_TIMES[name]: time_in(name, given.pop(name)) for name in _TIMES if name in given}
        return {"type" if name == "fact_type" else name: value for name, value in given.items()} | times


class CorrectRequest(Reasoned):
    text: Prose
    mend: bool | Annotated[list[Name], Field(max_length=1000)] = Field(
        False, description="Also correct the other memories that carry the old value: all, or those with these ids."
    )
    preview: bool = Field(False, description="Change nothing, and only list those memories as `stale`.")


class PromoteRequest(Body):
    chunk_id: str
    text: Prose | None = Field(None, description="The words of the passage to keep; by default all of it.")


class BulkRequest(Body):
    action: bulk.Verb
    reason: Prose | None = None
    confirm: str | None = Field(None, description="The token of the preview. Without it nothing changes.")


class UndoRequest(Body):
    action_id: str | None = None


@routes.patch("/memories/{memory_id}")
def update_memory(bank_id: str, memory: MemoryId, body: MemoryChange, services: App, actor: Who) -> Json:
    target = Target(bank_id, memory, actor, body.reason, body.if_updated_at)
    return _done(services, bank_id, actions.update(services, target, body.values(), body.state))


@routes.post("/memories/{memory_id}/correct")
def correct_memory(bank_id: str, memory: MemoryId, body: CorrectRequest, services: App, actor: Who) -> Json:
    """Supersede a memory with a new current fact, which is returned."""
    target = Target(bank_id, memory, actor, body.reason, body.if_updated_at)
    if body.preview:
        return {"stale": _stale(actions.preview_correction(services, target, body.text))}
    done = actions.correct(services, target, body.text, body.mend)
    return _done(services, bank_id, done) | {"mended": _stale(done.mended), "stale": _stale(done.stale)}


@routes.post("/memories/promote")
def promote_passage(bank_id: str, body: PromoteRequest, services: App, actor: Who) -> Json:
    """Make a memory of a passage that the extractor left out."""
    its_bank, document_id, position = shapes.read_chunk_id(body.chunk_id)
    if its_bank != bank_id:
        raise NotFoundError("Chunk", body.chunk_id)
    return _done(services, bank_id, promote(services, bank_id, document_id, position, body.text, actor))


@routes.post("/memories/bulk")
def act_in_bulk(bank_id: str, wanted: ListFilter, body: BulkRequest, services: App, actor: Who) -> Json:
    """Act on the facts that `memories/list` shows for the same parameters: first a preview, then with its token."""
    if body.confirm is None:
        plan = bulk.preview(services, bank_id, body.action, wanted)
    else:
        plan = bulk.apply(services, bank_id, body.action, wanted, body.confirm, body.reason, actor)
    return {
        "count": len(plan.memories),
        "memories": [shapes.fact(bank_id, memory) for memory in plan.memories[:PREVIEWED]],
        "confirm": plan.token,
        "action_id": plan.action and plan.action.id,
    }


@routes.post("/undo")
def undo_action(bank_id: str, body: UndoRequest, services: App, actor: Who) -> Json:
    """Undo one action or batch; by default the last correction."""
    action, count = undo(services, bank_id, body.action_id, actor)
    return {"undone": action.name, "undone_action_id": action.id, "count": count}


def _stale(found: Sequence[OldValueMatch]) -> list[Json]:
    return [{"id": each.memory.id, "text": each.memory.text, "mended_text": each.mended} for each in found]


def _done(services: Services, bank_id: str, done: ActionResult) -> Json:
    [details] = details_of(services, bank_id, [done.memory])
    return shapes.memory(bank_id, details, services.clock()) | {"action_id": done.action.id}


class EraseRequest(Body):
    text: Prose | None = None
    memory_id: str | None = None
    document_id: str | None = None
    look_alikes: bool = Field(False, description="Also where the text is part of a longer word or name.")
    also: list[Prose] = Field([], max_length=1000, description="Look-alikes from the preview to erase too.")
    preview: bool = Field(False, description="Only report what would be erased.")
    confirm: bool = Field(
        False, description=f"Go ahead even if over {erase.CONFIRM_ABOVE} memories or sentences would be erased."
    )
    purge_backups: bool = Field(False, description="Also delete every backup in the backup folder.")


@routes.post("/erase")
def erase_permanently(bank_id: str, body: EraseRequest, services: App, actor: Who, grant: Granted) -> Json:
    request = erase.ErasureTarget(
        text=body.text,
        memory_id=body.memory_id,
        document_id=body.document_id,
        look_alikes=body.look_alikes,
        also=body.also,
        confirmed=body.confirm,
        purge_backups=body.purge_backups,
    )
    if body.preview:
        return _receipt(bank_id, erase.Receipt(erase.preview(services, bank_id, request)))
    return _receipt(bank_id, erase.erase(services, bank_id, request, actor, grant))


@routes.delete("/memories/{memory_id}")
def erase_memory(bank_id: str, memory: MemoryId, services: App, actor: Who, grant: Granted) -> Json:
    request = erase.ErasureTarget(memory_id=memory, confirmed=True)
    return _receipt(bank_id, erase.erase(services, bank_id, request, actor, grant))


def _receipt(bank_id: str, receipt: erase.Receipt) -> Json:
    """Shape a preview or a receipt. A receipt may be kept, so it has only ids and counts, and no text."""
    seen, is_preview = receipt.preview, receipt.action is None
    return {
        "success": True,
        "matched": bool(seen.rows),
        "action_id": receipt.action and receipt.action.id,
        "memory_ids": [memory.id for memory in seen.memories],
        "sentence_count": len(seen.sentences),
        "rows": seen.rows,
        "look_alike_count": len(seen.look_alikes),
        "memories": [shapes.fact(bank_id, memory) for memory in seen.memories] if is_preview else None,
        "sentences": seen.sentences if is_preview else None,
        "look_alikes": list(seen.look_alikes) if is_preview else None,
        "look_alike_sentences": seen.look_alikes if is_preview else None,
        "shortened_ids": [memory.id for memory in seen.shortened],
        "scanned": receipt.scanned,
        "still_in": receipt.still_in,
        "purged": receipt.purged,
        "out_of_reach": receipt.out_of_reach,
    }
