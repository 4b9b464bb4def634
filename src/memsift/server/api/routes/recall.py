"""Recall, and the search of sources."""

from typing import Annotated, Literal, Self

from anyio import to_thread
from fastapi import Request, Response
from pydantic import Field, field_validator, model_validator
from pydantic_core import to_json

from memsift.domain.json import Json
from memsift.domain.memory import MEMORY_TYPES, entity_id
from memsift.domain.selection import Window
from memsift.domain.source import Passage
from memsift.recall import sources
from memsift.recall.explaining import explain
from memsift.recall.marking import with_notes
from memsift.recall.query import Budget, Query
from memsift.recall.quotes import quotes
from memsift.recall.recall import Recall, recall, recall_for_agent
from memsift.recall.results import Result
from memsift.recall.supporting import facts_within, passages_within
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Prose, Time, Words, time_in
from memsift.server.api.tag_groups import Filtered
from memsift.services import Services

routes = router(tag="Memory")


class TokenLimit(Body):
    max_tokens: int | None = None


class Include(Body):
    entities: TokenLimit | None = TokenLimit()
    chunks: TokenLimit | None = None
    source_facts: TokenLimit | None = None
    sources: Json | None = Field(None, description="Send `{}` to get what was said, if no memory answers.")


class TemporalWindow(Body):
    start: Time
    end: Time

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end < self.start:
            raise ValueError("end must not be before start")
        return self


class RecallRequest(Filtered):
    query: str
    previous: str = Field("", description="The user's message before this one, which a follow-up is read with.")
    types: list[Literal["world", "experience", "observation", "opinion"]] | None = None
    prefer_observations: bool | None = None
    budget: Budget = "mid"
    max_tokens: int = 4096
    trace: bool = False
    query_timestamp: str | None = None
    include: Include = Include()
    min_scores: dict[Literal["semantic", "keyword", "reranker", "final"], float | None] | None = None
    temporal_window: TemporalWindow | None = None
    as_of: Time | None = Field(None, description="Recall what held at this time.")

    @field_validator("query")
    @classmethod
    def _has_a_word(cls, query: str) -> str:
        if not any(map(str.isalnum, query)):
            raise ValueError("it must hold at least one letter or digit")
        return query


class ExplainRequest(RecallRequest):
    memory: Prose = Field("", description="A memory's id, or some of its words. By default, those that came near.")


@routes.post("/memories/recall", response_model=Json)
async def recall_memories(bank_id: str, body: RecallRequest, services: App, request: Request) -> Response:
    def reply() -> Response:
        return Response(to_json(_recalled(bank_id, body, services)), media_type="application/json")

    # A rerank, a remote encoder or loading an index takes long, and would hold up the quick ones.
    is_quick = body.budget != "high" and not services.settings.embedding_url and services.indexes.has_loaded(bank_id)
    return await to_thread.run_sync(reply, limiter=request.app.state.recalls if is_quick else None)


@routes.post("/memories/recall/explain")
def explain_recall(bank_id: str, body: ExplainRequest, services: App) -> Json:
    """Explain why a recall leaves memories out. The reply shows those that its tag and owner filters hide."""
    query = _query(body)
    found = recall(services, bank_id, query)
    verdicts = [
        shapes.fact(found.bank.id, each.memory) | {"why": each.why, "probability": each.probability}
        for each in explain(services, query, found, body.memory)
    ]
    return {"least_probability": found.bank.config.recall_min_relevance, "memories": verdicts}


def _query(body: RecallRequest) -> Query:
    window = body.temporal_window
    return Query(
        text=body.query,
        previous=body.previous,
        types=tuple(body.types or MEMORY_TYPES),
        tags=body.tag_filter(),
        owner=body.owner,
        budget=body.budget,
        max_tokens=body.max_tokens,
        asked_at=time_in("query_timestamp", body.query_timestamp),
        as_of=body.as_of,
        window=Window("said_at", window.start, window.end) if window else None,
        prefer_observations=body.prefer_observations,
        min_scores={name: floor for name, floor in (body.min_scores or {}).items() if floor is not None},
    )


def _recalled(bank_id: str, body: RecallRequest, services: Services) -> Json:
    found = recall_for_agent(services, bank_id, _query(body))
    include = body.include
    facts, truncated = facts_within(found, include.source_facts.max_tokens) if include.source_facts else ([], None)
    reply: Json = {
        "results": [_result(found, result, explained=body.trace) for result in found.results],
        "trace": _trace(found) if body.trace else None,
        "entities": (include.entities and _entities(found)) or None,
        "chunks": (include.chunks and _chunks(services, found, include.chunks)) or None,
        "source_facts": {fact.id: shapes.fact(bank_id, fact) for fact in facts} or None,
        "source_facts_truncated": truncated,
    }
    if include.sources is not None:
        reply["sources"] = (
            [] if found.results else [shapes.quote(found.bank.id, each) for each in quotes(services, found)]
        )
    return reply


def _result(found: Recall, result: Result, *, explained: bool) -> Json:
    score = result.score
    scores: Json = {
        "final": score.final,
        "reranker": score.reranker,
        "semantic": score.semantic,
        "keyword": score.keyword,
    }
    if explained:
        scores |= {"parts": score.parts, "probability": score.probability}
    sources = [source.id for source in result.sources] or None
    return shapes.fact(found.bank.id, result.memory) | {
        "source_fact_ids": sources,
        "scores": scores,
        "attachments": None,
    }


def _trace(found: Recall) -> Json:
    reading = found.reading
    return {
        "request": reading.text,
        "terms": reading.terms,
        "dates": [{"start": shapes.iso(mention.start), "end": shapes.iso(mention.end)} for mention in reading.dates],
        "encoder": reading.vector and reading.vector.encoder,
        "over_budget": len(found.ranked) - len(found.results),
    }


def _entities(found: Recall) -> Json:
    names = dict.fromkeys(name for result in found.results for name in result.memory.entities)
    return {name: {"entity_id": entity_id(name), "canonical_name": name, "observations": []} for name in names}


def _chunks(services: Services, found: Recall, allowance: TokenLimit) -> Json:
    chunks: Json = {}
    for passage, text, is_cut in passages_within(services, found, allowance.max_tokens):
        name = shapes.chunk_id(found.bank.id, passage.document_id, passage.position)
        chunk = {"id": name, "text": text, "chunk_index": passage.position, "truncated": is_cut}
        chunks[name or ""] = chunk | {"attachments": None}
    return chunks


class SearchRequest(Filtered):
    query: Words
    document_id: str | None = None
    limit: Annotated[int, Field(ge=1, le=200)] = 10
    around: Annotated[int, Field(ge=0, le=20)] = 1


@routes.post("/sources/search")
def search(bank_id: str, body: SearchRequest, services: App) -> Json:
    """Find what was retained, by its words or its meaning, whether or not it became a memory."""
    found = sources.search(
        services,
        bank_id,
        body.query,
        body.limit,
        reach=body.around,
        tags=body.tag_filter(),
        owner=body.owner,
        document_id=body.document_id,
    )

    def chunk(passage: Passage) -> Json:
        return shapes.chunk(bank_id, passage, with_notes(passage.text, found.notes[passage.key]))

    results = []
    for match in found.matches.items:
        before, after = (list(map(chunk, turns)) for turns in found.neighbours[match.passage.key])
        about = {"verbatim": match.verbatim, "excerpt": found.excerpts[match.passage.key]}
        results.append(chunk(match.passage) | about | {"before": before, "after": after})
    return {"results": results}
