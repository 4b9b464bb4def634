"""The list of entities, and the graph around one of them."""

import math

from starlette.responses import Response

from memsift.recall.entities import memories_naming, mentions_in
from memsift.server.console.routing import BANK, page
from memsift.server.console.visit import Visit

NEIGHBOURS = 10


@page(f"{BANK}/entities")
def browse_entities(visit: Visit) -> Response:
    found = mentions_in(visit.services, visit.bank_id).page(visit.paging, visit.text("q") or None)
    return visit.show("entities", sheet=visit.sheet(found))


@page(f"{BANK}/entities/{{entity_id}}")
def show_entity(visit: Visit) -> Response:
    mentions = mentions_in(visit.services, visit.bank_id)
    entity = mentions.named(visit.request.path_params["entity_id"])
    graph = mentions.around(entity.id, most=NEIGHBOURS)
    sheet = visit.sheet(memories_naming(visit.services, mentions, entity.id, visit.paging))
    places = dict(zip((each.id for each in graph.entities), _ring(len(graph.entities) - 1), strict=True))
    return visit.show("entity", entity=entity, graph=graph, places=places, sheet=sheet)


def _ring(count: int) -> list[tuple[str, str]]:
    """The centre, then places around it, in percent: the graph fits any width without scaling its text."""
    angles = [2 * math.pi * (place + 0.25) / count for place in range(count)]
    return [("50%", "50%"), *((f"{50 + 35 * math.cos(a):.1f}%", f"{47 - 39 * math.sin(a):.1f}%") for a in angles)]
