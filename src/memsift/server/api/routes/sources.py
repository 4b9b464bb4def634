"""The search of sources."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from memsift.recall.marking import marked
from memsift.recall.query import Query, read_for
from memsift.recall.sources import around, search_sources
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Json, Words
from memsift.server.api.tag_groups import Filtered

routes = router(tag="Memory")


class SearchRequest(Filtered):
    query: Words
    document_id: str | None = None
    limit: Annotated[int, Field(ge=1, le=200)] = 10
    around: Annotated[int, Field(ge=0, le=20)] = 1


@routes.post("/sources/search")
def search(bank_id: str, body: SearchRequest, services: App) -> Json:
    """Find what was retained, by its words or its meaning, whether or not it became a memory."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        audience = bank.audience(body.tag_filter(), body.owner)
        document = tx.documents.named(bank.key, body.document_id).key if body.document_id else None
    reading = read_for(services, Query(text=body.query), bank)
    matches = search_sources(services, bank, reading, audience, limit=body.limit, document=document)
    with services.store.read() as tx:
        sides = [around(tx, match.passage, body.around, audience) for match in matches]
        passages = {each.key: each for side in sides for turns in side for each in turns}
        passages |= {match.passage.key: match.passage for match in matches}
        excerpts = marked(tx, bank, (replace(match.passage, text=match.excerpt) for match in matches))
        shown = {
            key: shapes.chunk(bank, passages[key], text) for key, text in marked(tx, bank, passages.values()).items()
        }
    results = [
        shown[match.passage.key]
        | {
            "verbatim": match.verbatim,
            "excerpt": excerpts[match.passage.key],
            "before": [shown[passage.key] for passage in before],
            "after": [shown[passage.key] for passage in after],
        }
        for match, (before, after) in zip(matches, sides, strict=True)
    ]
    return {"results": results}
