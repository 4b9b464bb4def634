"""Entities, and the two graphs: of entities, and of memories. Both come in the form that Cytoscape draws."""

from itertools import chain, islice
from typing import Annotated

from fastapi import Depends, Query
from pydantic import ValidationError
from pydantic_core import from_json

from memsift.curate import banks
from memsift.domain.entity import Entity, Link
from memsift.domain.errors import InvalidError, NotFoundError
from memsift.domain.json import Json
from memsift.domain.memory import Memory
from memsift.domain.selection import MemoryFilter, Paging
from memsift.domain.tags import TagMatch, tag_filter
from memsift.recall.entities import Mentions, mentions_in, sharing_entities
from memsift.recall.listing import list_memories
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Count, Name, OwnerParameter, Paged, TagsParameter, uuid_in
from memsift.server.api.shapes import iso
from memsift.server.api.tag_groups import Filtered

routes = router(tag="Entities")

MOST_EDGES = 10_000
_LABEL = 30
_NODE_COLOURS = ("#e0e0e0", "#90caf9", "#42a5f5")
_EDGE_COLOURS = {"cooccurrence": "#ffd700", "entity": "#ffd700", "evidence": "#999999"}


def _mentions(
    bank_id: str,
    services: App,
    tags: TagsParameter = None,
    tags_match: TagMatch = "any",
    tag_groups: Annotated[str | None, Query(description="Recall's `tag_groups`, as JSON.")] = None,
    owner: OwnerParameter = None,
) -> Mentions:
    try:
        wanted = Filtered(tags=tags, tags_match=tags_match, tag_groups=from_json(tag_groups or "null"))
    except ValueError as error:
        problem = error.errors()[0]["msg"] if isinstance(error, ValidationError) else "expected JSON"
        raise InvalidError(f"tags or tag_groups: {problem}") from None
    return mentions_in(services, bank_id, wanted.tag_filter(), owner)


Seen = Annotated[Mentions, Depends(_mentions)]


@routes.get("/entities")
def list_entities(mentions: Seen, paging: Paged, q: Name | None = None) -> Json:
    page = mentions.page(paging, q)
    return shapes.envelope([_entity(entity) for entity in page.items], page.total, paging)


@routes.get("/entities/graph")
def entity_graph(mentions: Seen, limit: Count = 1000, min_count: int = 1) -> Json:
    """Get the pairs of entities that are most often named together."""
    graph = mentions.graph(limit, min_count)
    nodes = [
        {"id": each.id, "label": each.name, "mentionCount": each.mentions, "color": _colour(each.mentions)}
        for each in graph.entities
    ]
    return {
        "nodes": [{"data": node} for node in nodes],
        "edges": [{"data": _link(link)} for link in graph.links],
        "total_entities": len(nodes),
        "total_edges": len(graph.links),
        "limit": limit,
    }


@routes.get("/entities/{entity_id}")
def get_entity(entity_id: str, mentions: Seen) -> Json:
    return _entity(mentions.named(uuid_in("entity_id", entity_id))) | {"observations": []}


@routes.get("/graph")
def memory_graph(
    bank_id: str,
    services: App,
    type: str | None = None,
    limit: Count = 1000,
    q: str | None = None,
    tags: TagsParameter = None,
    tags_match: TagMatch = "all_strict",
    document_id: str | None = None,
    chunk_id: str | None = None,
    owner: OwnerParameter = None,
) -> Json:
    """Get a graph of the newest memories, linked by shared entities and from each observation to its facts."""
    passage = _passage_in(bank_id, chunk_id) if chunk_id else None
    wanted = MemoryFilter(
        audience=banks.get(services, bank_id).audience(tag_filter(tags, tags_match), owner),
        types=(type,) if type else None,
        words=q,
        document_id=document_id or None,
        passage=passage,
        keys=() if chunk_id and not passage else None,
    )
    page = list_memories(services, bank_id, wanted, Paging(limit))
    shown = {each.memory.key: each.memory for each in page.items}
    oldest_first = sorted(page.items, key=lambda each: each.memory.key)
    edges = chain(
        (
            _memory_edge(each.memory, fact, "evidence")
            for each in oldest_first
            for fact in each.facts
            if fact.key in shown
        ),
        (_memory_edge(one, other, "entity", name) for one, other, name in sharing_entities(list(shown.values()))),
    )
    return {
        "nodes": [{"data": _node(memory)} for memory in shown.values()],
        "edges": [{"data": edge} for edge in islice(edges, MOST_EDGES)],
        "table_rows": [_row(bank_id, each.memory, each.proofs) for each in page.items],
        "total_units": page.total,
        "limit": limit,
    }


def _passage_in(bank_id: str, chunk_id: str) -> tuple[str, int] | None:
    try:
        its_bank, document_id, position = shapes.read_chunk_id(chunk_id)
    except NotFoundError:
        return None
    return (document_id, position) if its_bank == bank_id else None


def _entity(entity: Entity) -> Json:
    return {
        "id": entity.id,
        "canonical_name": entity.name,
        "mention_count": entity.mentions,
        "first_seen": iso(entity.first_seen),
        "last_seen": iso(entity.last_seen),
        "metadata": {},
    }


def _colour(count: int) -> str:
    return _NODE_COLOURS[min(count, len(_NODE_COLOURS) - 1)]


def _edge(source: str, target: str, kind: str) -> Json:
    return {"source": source, "target": target, "linkType": kind, "color": _EDGE_COLOURS[kind], "lineStyle": "solid"}


def _link(link: Link) -> Json:
    about = {"id": f"{link.source}-{link.target}", "weight": link.weight, "lastCooccurred": iso(link.last_seen)}
    return _edge(link.source, link.target, "cooccurrence") | about


def _memory_edge(one: Memory, other: Memory, kind: str, name: str = "") -> Json:
    edge_id = "-".join(filter(None, (one.id, other.id, kind, name)))
    return _edge(one.id, other.id, kind) | {"id": edge_id, "weight": 1.0, "entityName": name}


def _node(memory: Memory) -> Json:
    return {
        "id": memory.id,
        "label": memory.text if len(memory.text) <= _LABEL else f"{memory.text[:_LABEL]}...",
        "text": memory.text,
        "date": iso(memory.said_at) or "",
        "context": memory.context,
        "entities": ", ".join(memory.entities) or "None",
        "color": _colour(len(memory.entities)),
    }


def _row(bank_id: str, memory: Memory, proofs: int) -> Json:
    return shapes.fact(bank_id, memory) | {
        "context": memory.context or "N/A",
        "date": memory.said_at.strftime("%Y-%m-%d %H:%M") if memory.said_at else "N/A",
        "entities": ", ".join(memory.entities) or "None",
        "fact_type": memory.type,
        "created_at": iso(memory.recorded_at),
        "proof_count": proofs,
    }
