"""Tools that find memories and their sources."""

from memsift.server.mcp.bank import InBank
from memsift.server.mcp.tools.fields import Budget, MemoryId, TagMatch, Tags, Time
from memsift.wire import Json, given

_RECALLED = (
    *("id", "text", "mentioned_at", "occurred_start", "occurred_end", "origin", "context", "tags", "metadata"),
    *("document_id", "chunk_id", "source_fact_ids"),
)


async def recall(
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
    reply = await bank.post(
        "~/memories/recall",
        query=query,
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


async def reflect(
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
    return await bank.post(
        "~/reflect",
        query=query,
        budget=budget,
        max_tokens=max_tokens,
        response_schema=response_schema,
        tags=tags,
        tags_match=tags_match,
        include={"facts": {}} if include_based_on else None,
    )


async def search_sources(bank: InBank, query: str, limit: int = 5, around: int = 1, tags: Tags = None) -> Json:
    """Find anything that was said, by its meaning or its exact words, including what never became a memory.

    `around` is the number of turns to show on each side of a match.
    """
    return await bank.post("~/sources/search", query=query, limit=limit, around=around, tags=tags)


async def why(bank: InBank, memory_id: MemoryId) -> Json:
    """Show who said a memory and when, what it replaced, and all that has happened to it."""
    return await bank.get(f"~/memories/{memory_id}/why")


async def list_memories(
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
    return await bank.get("~/memories/list", limit=limit, offset=offset, **filters)


async def get_memory(bank: InBank, memory_id: MemoryId) -> Json:
    """Show one memory, in any state."""
    return await bank.get(f"~/memories/{memory_id}")


def _brief(result: Json) -> Json:
    return given({name: result.get(name) or None for name in _RECALLED}) | {"fact_type": result["type"]}
