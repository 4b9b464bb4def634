"""Tools that store."""

from typing import Annotated, Literal
from uuid import uuid4

from pydantic import Field

from memsift.server.mcp.bank import Bank, InBank
from memsift.server.mcp.tools.fields import Tags, Time
from memsift.wire import Json, given

MOST_SHOWN = 100

UpdateMode = Annotated[
    Literal["replace", "append"] | None, Field(description="What becomes of a document that has this document_id.")
]


async def remember(bank: InBank, text: str, tags: Tags = None) -> Json:
    """Store a lasting fact, preference or decision, in the user's language and in words that stand alone.

    A repeat is merged, an update supersedes the older memory, and secrets are masked. Returns the memories it made.
    """
    document_id = str(uuid4())
    reply = await bank.post("~/memories", items=[given({"content": text, "tags": tags, "document_id": document_id})])
    made = await _memories_of(bank, document_id)
    return {
        "memories": [{name: memory.get(name) for name in ("id", "text", "status", "expires_at")} for memory in made],
        "warnings": reply["warnings"],
    }


async def retain(
    bank: InBank,
    content: str,
    context: str | None = None,
    timestamp: Time = None,
    tags: Tags = None,
    metadata: dict[str, str] | None = None,
    document_id: str | None = None,
    strategy: str | None = None,
    update_mode: UpdateMode = None,
) -> Json:
    """Store a conversation or a longer text. What is worth keeping becomes memories, in the background."""
    item = {"content": content, "context": context, "timestamp": timestamp, "tags": tags, "metadata": metadata}
    item |= {"strategy": strategy, **_document(bank, document_id, update_mode)}
    reply = await bank.post("~/memories", items=[given(item)], **{"async": True})
    return {"status": "accepted", "operation_id": reply["operation_id"], "warnings": reply["warnings"]}


async def sync_retain(
    bank: InBank,
    content: str,
    context: str | None = None,
    timestamp: Time = None,
    tags: Tags = None,
    metadata: dict[str, str] | None = None,
    document_id: str | None = None,
    strategy: str | None = None,
) -> Json:
    """Like retain, but wait until the memories can be recalled."""
    item = {"content": content, "context": context, "timestamp": timestamp, "tags": tags, "metadata": metadata}
    document_id = document_id or str(uuid4())
    item |= {"strategy": strategy, **_document(bank, document_id, None)}
    reply = await bank.post("~/memories", items=[given(item)])
    ids = [memory["id"] for memory in await _memories_of(bank, document_id)]
    return {"status": "completed", "memory_ids": ids, "warnings": reply["warnings"]}


def _document(bank: Bank, document_id: str | None, update_mode: str | None) -> Json:
    """Replacing a document deletes what it held, so without the operator's leave a retain adds to it."""
    if not document_id:
        return {}
    if update_mode == "replace":
        bank.require_leave("update_mode: replace")
    return {"document_id": document_id, "update_mode": update_mode if bank.may_destroy else "append"}


async def _memories_of(bank: Bank, document_id: str) -> list[Json]:
    listed = await bank.get("~/memories/list", document_id=document_id, state="all", limit=MOST_SHOWN)
    return list(reversed(listed["items"]))
