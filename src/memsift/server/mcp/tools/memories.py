"""Tools that find memories and their sources, and that store them."""

from typing import Annotated, Literal

from pydantic import Field

from memsift.client.requests import memory_path
from memsift.domain.json import Json
from memsift.server.mcp.tools.arguments import (
    Budget,
    InBank,
    MemoryId,
    TagMatch,
    Tags,
    Time,
    destruction_allowed,
    require_leave,
)

_RECALLED = (
    *("id", "text", "mentioned_at", "occurred_start", "occurred_end", "origin", "context", "tags", "metadata"),
    *("document_id", "chunk_id", "source_fact_ids"),
)
MOST_SHOWN = 100
UpdateMode = Annotated[
    Literal["replace", "append"] | None, Field(description="What becomes of a document that has this document_id.")
]


def recall(
    bank: InBank,
    query: str,
    max_tokens: int = 4096,
    budget: Budget = "mid",
    types: list[str] | None = None,
    prefer_observations: bool | None = None,
    tags: Tags = None,
    tags_match: TagMatch = "any",
    tag_groups: list[Json] | None = None,
    query_timestamp: Time = None,
    min_scores: dict[str, float | None] | None = None,
    temporal_window: dict[str, str] | None = None,
    include_chunks: bool = False,
    max_chunk_tokens: int = 8192,
    include_entities: bool = False,
    include_source_facts: bool = False,
    max_source_facts_tokens: int = 4096,
) -> Json:
    """Find the memories that bear on a question or a task, best first. Only `query` is needed.

    With no results, `sources` quotes what was said about it, if anything was. If that is empty too, say that nothing
    is remembered, and do not guess.
    """
    reply = bank.recall(
        query,
        max_tokens=max_tokens,
        budget=budget,
        types=types,
        prefer_observations=prefer_observations,
        tags=tags,
        tags_match=tags_match,
        tag_groups=tag_groups,
        query_timestamp=query_timestamp,
        min_scores=min_scores,
        temporal_window=temporal_window,
        include={
            "chunks": {"max_tokens": max_chunk_tokens} if include_chunks else None,
            "entities": {} if include_entities else None,
            "source_facts": {"max_tokens": max_source_facts_tokens} if include_source_facts else None,
            "sources": {},
        },
    )
    return reply | {"results": list(map(_brief, reply["results"]))}


def reflect(
    bank: InBank,
    query: str,
    budget: Budget = "low",
    max_tokens: int = 4096,
    response_schema: Json | None = None,
    tags: Tags = None,
    tags_match: TagMatch = "any",
    include_based_on: bool = False,
) -> Json:
    """Answer a question from memory, with citations, or say that there is no record."""
    return bank.ask(
        query,
        budget=budget,
        max_tokens=max_tokens,
        response_schema=response_schema,
        tags=tags,
        tags_match=tags_match,
        cite=include_based_on,
    )


def search_sources(bank: InBank, query: str, limit: int = 5, around: int = 1, tags: Tags = None) -> Json:
    """Find anything that was said, by its meaning or its exact words, including what never became a memory.

    `around` is the number of turns to show on each side of a match.
    """
    return bank.search(query, limit=limit, around=around, tags=tags)


def why(bank: InBank, memory_id: MemoryId) -> Json:
    """Show who said a memory and when, what it replaced, and all that has happened to it."""
    return bank.why(memory_id)


def list_memories(
    bank: InBank,
    type: str | None = None,
    q: str | None = None,
    state: str = "valid",
    limit: int = 20,
    offset: int = 0,
    tags: Tags = None,
    tags_match: TagMatch = "any",
) -> Json:
    """List memories, newest first, or those that hold the words `q`. To find one to restore, use state `all`."""
    filters = {"type": type, "q": q, "state": state, "tags": tags, "tags_match": tags_match}
    return bank.memories(limit=limit, offset=offset, **filters)


def get_memory(bank: InBank, memory_id: MemoryId) -> Json:
    """Show one memory, in any state."""
    return bank.get(memory_path(memory_id))


def remember(bank: InBank, text: str, tags: Tags = None) -> Json:
    """Store a lasting fact, preference or decision, in the user's language and in words that stand alone.

    A repeat is merged, an update supersedes the older memory, and secrets are masked. Returns the memories it made.
    """
    reply = bank.retain(text, tags=tags)
    made = reply["memories"][:MOST_SHOWN]
    return {
        "memories": [{name: memory.get(name) for name in ("id", "text", "status", "expires_at")} for memory in made],
        "warnings": reply["warnings"],
    }


def retain(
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
    item: Json = {"context": context, "timestamp": timestamp, "tags": tags, "metadata": metadata, "strategy": strategy}
    append = _appends(document_id, update_mode)
    reply = bank.retain(content, document_id=document_id, append=append, wait=False, **item)
    return {"status": "accepted", "operation_id": reply["operation_id"], "warnings": reply["warnings"]}


def sync_retain(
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
    item: Json = {"context": context, "timestamp": timestamp, "tags": tags, "metadata": metadata, "strategy": strategy}
    reply = bank.retain(content, document_id=document_id, append=_appends(document_id, None), **item)
    ids = [memory["id"] for memory in reply["memories"][:MOST_SHOWN]]
    return {"status": "completed", "memory_ids": ids, "warnings": reply["warnings"]}


def _brief(result: Json) -> Json:
    return {name: result[name] for name in _RECALLED if result.get(name)} | {"fact_type": result["type"]}


def _appends(document_id: str | None, update_mode: str | None) -> bool:
    """Replacing a document deletes what it held, so without the operator's leave a retain adds to it."""
    if document_id and update_mode == "replace":
        require_leave("update_mode: replace")
    return update_mode == "append" or not destruction_allowed.get()
