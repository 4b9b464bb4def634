"""Documents and their chunks."""

import hashlib
from typing import Literal, Self

from pydantic import model_validator

from memsift.curate import audit_trail, documents
from memsift.domain.errors import NotFoundError
from memsift.domain.history import Action
from memsift.domain.json import Json
from memsift.domain.memory import MEMORY_TYPES
from memsift.domain.tags import TagMatch, tag_filter
from memsift.recall import documents as reading
from memsift.retain import intake
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Dated, OwnerParameter, Paged, Tags, TagsParameter, Time, Who

routes = router("/v1/default", tag="Documents")
ONE = "/banks/{bank_id}/documents/{document_id:path}"

# Hindsight's clients accept these kinds and no others.
_EVENT_KINDS = {
    **{name: name for name in ("retain", "append", "reprocess", "retag", "consolidation")},
    **dict.fromkeys(("edit", "correct", "pin"), "fact_edited"),
    **dict.fromkeys(("restore", "promote"), "fact_restored"),
    "invalidate": "fact_invalidated",
    **dict.fromkeys(("delete_document", "rewind"), "fact_deleted"),
    "clear_observations": "observations_cleared",
}


class RewindRequest(Body):
    since: Time
    until: Time


class DocumentChange(Body):
    tags: Tags | None = None
    observation_scopes: str | list[list[str]] | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.tags is None and self.observation_scopes is None:
            raise ValueError("name at least one field to change")
        return self


@routes.get("/banks/{bank_id}/documents")
def list_documents(
    bank_id: str,
    paging: Paged,
    dates: Dated,
    services: App,
    q: str | None = None,
    tags: TagsParameter = None,
    tags_match: TagMatch = "any_strict",
    time_field: Literal["created_at", "updated_at"] | None = None,
    owner: OwnerParameter = None,
) -> Json:
    window, wanted = dates.on(time_field, "updated_at"), tag_filter(tags, tags_match)
    page = reading.list_documents(services, bank_id, paging, words=q, window=window, tags=wanted, owner=owner)
    rows = [_document(bank_id, found) for found in page.items]
    for row, found in zip(rows, page.items, strict=True):
        matched = {"id": bool(q and q.lower() in found.document.id.lower()), "original_text": found.matches}
        row |= {"text_length": len(row.pop("original_text")), "matched_fields": [n for n in matched if matched[n]]}
    return shapes.envelope(rows, page.total, paging) | {"total_is_estimate": False}


@routes.get(f"{ONE}/chunks")
def list_chunks(bank_id: str, document_id: str, paging: Paged, services: App, owner: OwnerParameter = None) -> Json:
    page = reading.list_passages(services, bank_id, document_id, owner, paging)
    return shapes.envelope([shapes.chunk(bank_id, passage) for passage in page.items], page.total, paging)


@routes.get(f"{ONE}/history")
def document_history(bank_id: str, document_id: str, paging: Paged, services: App) -> Json:
    page = audit_trail.document_changes(services, bank_id, document_id, paging)
    return {"document_id": document_id} | shapes.envelope(list(map(_event, page.items)), page.total, paging)


@routes.post(f"{ONE}/reprocess")
def reprocess_document(bank_id: str, document_id: str, services: App, actor: Who) -> Json:
    job = intake.reprocess(services, bank_id, document_id, actor)
    return {"success": True, "operation_id": job.id, "items_count": job.items_count}


@routes.post(f"{ONE}/rewind")
def rewind_document(bank_id: str, document_id: str, body: RewindRequest, services: App, actor: Who) -> Json:
    """Permanently remove the turns said between two times. The memories that they replaced are valid again."""
    return {
        "success": True,
        "chunks_deleted": documents.rewind(services, bank_id, document_id, body.since, body.until, actor),
    }


@routes.get(ONE)
def get_document(bank_id: str, document_id: str, services: App, owner: OwnerParameter = None) -> Json:
    return _document(bank_id, reading.get_document(services, bank_id, document_id, owner))


@routes.patch(ONE)
def update_document(bank_id: str, document_id: str, body: DocumentChange, services: App, actor: Who) -> Json:
    if body.tags is None:
        reading.get_document(services, bank_id, document_id)
    else:
        documents.retag(services, bank_id, document_id, body.tags, actor)
    return {"success": True}


@routes.delete(ONE)
def delete_document(bank_id: str, document_id: str, services: App, actor: Who) -> Json:
    count = documents.delete(services, bank_id, document_id, actor)
    message = f"Deleted the document, and {count} memories that had no other source"
    return {"success": True, "message": message, "document_id": document_id, "memory_units_deleted": count}


@routes.get("/chunks/{chunk_id:path}")
def get_chunk(chunk_id: str, services: App, owner: OwnerParameter = None) -> Json:
    bank_id, document_id, position = shapes.read_chunk_id(chunk_id)
    if passage := reading.find_passage(services, bank_id, document_id, position, owner):
        return shapes.chunk(bank_id, passage)
    raise NotFoundError("Chunk", chunk_id)


def _document(bank_id: str, found: reading.DocumentText) -> Json:
    document, text, latest, counts = found.document, found.text, found.latest, found.facts_by_type
    entities = [{"text": name, "type": kind} for name, kind in latest.entities.items()]
    sent = {
        "context": latest.context,
        "metadata": latest.metadata,
        "entities": entities,
        "event_date": shapes.iso(latest.said_at),
    }
    return {
        "id": document.id,
        "bank_id": bank_id,
        "original_text": text,
        "content_hash": hashlib.sha256(text.encode()).hexdigest(),
        "created_at": shapes.iso(document.created_at),
        "updated_at": shapes.iso(document.updated_at),
        "memory_unit_count": sum(counts.values()),
        "nodes_by_fact_type": dict.fromkeys(MEMORY_TYPES, 0) | counts,
        "tags": found.tags,
        "document_metadata": latest.metadata or None,
        "retain_params": {name: value for name, value in sent.items() if value} or None,
        "observation_scopes": None,
        "attachments": None,
    }


def _event(action: Action) -> Json:
    return {
        "document_id": action.document_id,
        "kind": _EVENT_KINDS.get(action.name, "fact_edited"),
        "created_at": shapes.iso(action.at),
        "operation_id": action.operation_id,
        "fact_id": action.memory_id,
        "facts_added": action.added,
        "facts_removed": action.removed,
    }
