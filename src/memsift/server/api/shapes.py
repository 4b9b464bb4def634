"""Records as they look on the wire."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from memsift.domain.errors import NotFoundError
from memsift.domain.history import Action, Change
from memsift.domain.json import Json
from memsift.domain.memory import Memory
from memsift.domain.projects import project_of
from memsift.domain.selection import Paging
from memsift.domain.source import Passage
from memsift.recall.memories import MemoryDetails
from memsift.recall.quotes import QuotedPassage


def iso(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat() if moment else None


def envelope(rows: Sequence[Any], total: int, paging: Paging, name: str = "items") -> Json:
    return {name: rows, "total": total, "limit": paging.limit, "offset": paging.offset}


def chunk_id(bank_id: str, document_id: str | None, position: int | None) -> str | None:
    if document_id is None or position is None:
        return None
    return f"{_escaped(bank_id)}_{_escaped(document_id)}_{position}"


def _escaped(part: str) -> str:
    return part.replace("~", "~7E").replace("_", "~5F")


def read_chunk_id(text: str) -> tuple[str, str, int]:
    match [part.replace("~5F", "_").replace("~7E", "~") for part in text.split("_")]:
        case [bank_id, document_id, position] if position.isdecimal() and len(position) < 10:
            return bank_id, document_id, int(position)
    raise NotFoundError("Chunk", text)


def fact(bank_id: str, memory: Memory) -> Json:
    """The fields that every view of a memory has."""
    return {
        "id": memory.id,
        "text": memory.text,
        "type": memory.type,
        "entities": memory.entities,
        "context": memory.context,
        "occurred_start": iso(memory.occurred_start),
        "occurred_end": iso(memory.occurred_end),
        "mentioned_at": iso(memory.said_at),
        "document_id": memory.document_id,
        "chunk_id": chunk_id(bank_id, memory.document_id, memory.position),
        "metadata": memory.metadata,
        "tags": memory.tags,
        "project": project_of(memory.tags),
        "kind": memory.kind,
        "topic": memory.topic,
        "stage": memory.stage,
        "speaker": memory.speaker or None,
        "origin": memory.origin,
    }


def memory(bank_id: str, details: MemoryDetails, now: datetime) -> Json:
    memory = details.memory
    status = memory.state_at(now)
    reason = {"expired": "expired", "superseded": f"superseded: {memory.reason}"}.get(status, memory.reason)
    return fact(bank_id, memory) | {
        "fact_type": memory.type,
        "date": iso(memory.said_at) or "",
        "state": "valid" if status == "valid" else "invalidated",
        "status": status,
        "invalidation_reason": reason,
        "invalidated_at": iso(memory.expires_at if status == "expired" else memory.retired_at),
        "superseded_by": memory.superseded_by,
        "pinned": memory.pinned,
        "true_from": iso(memory.true_from),
        "true_until": iso(memory.true_until),
        "expires_at": iso(memory.expires_at),
        "created_at": iso(memory.recorded_at),
        "updated_at": iso(memory.updated_at),
        "edited_at": iso(memory.edited_at),
        "consolidated_at": iso(memory.recorded_at),
        "consolidation_failed_at": None,
        "observation_scopes": None,
        "proof_count": details.proofs,
        "source_memory_ids": [each.id for each in details.facts],
    }


def chunk(bank_id: str, passage: Passage, text: str | None = None) -> Json:
    return {
        "chunk_id": chunk_id(bank_id, passage.document_id, passage.position),
        "document_id": passage.document_id,
        "bank_id": bank_id,
        "chunk_index": passage.position,
        "chunk_text": passage.text if text is None else text,
        "created_at": iso(passage.recorded_at),
        "attachments": None,
        "role": passage.role,
        "speaker": passage.speaker or None,
        "said_at": iso(passage.said_at),
        "left_out": passage.left_out,
    }


def quote(bank_id: str, quoted: QuotedPassage) -> Json:
    shown = chunk(bank_id, quoted.passage, quoted.text)
    return {name: shown[name] for name in ("chunk_id", "document_id", "role", "speaker", "said_at", "chunk_text")}


def audit_entry(bank_id: str, action: Action) -> Json:
    about = ("actor", "document_id", "memory_id", "operation_id", "copy", "added", "removed")
    return {
        "id": action.id,
        "action": action.name,
        "transport": action.transport,
        "bank_id": bank_id,
        "started_at": iso(action.at),
        "ended_at": iso(action.at),
        "duration_ms": None,
        "metadata": {name: getattr(action, name) for name in about} | {"undone_at": iso(action.undone_at)},
    }


def history_entry(action: Action, change: Change) -> Json:
    before = change.before or {}
    return {
        "changed_at": iso(action.at),
        "action": action.name,
        "action_id": action.id,
        "actor": action.actor,
        "reason": change.reason if change.before else "it was made",
        "before": change.before,
        "after": change.after,
        **{f"previous_{name}": before.get(name) for name in ("text", "tags", "occurred_start", "occurred_end")},
        "previous_mentioned_at": before.get("said_at"),
        "new_source_memory_ids": [],
        "source_facts": [],
    }
