"""The search of sources."""

from typing import Annotated

from pydantic import Field

from memsift.domain.source import Passage
from memsift.recall import sources
from memsift.recall.marking import with_notes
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
