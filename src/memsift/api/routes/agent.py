"""What an agent asks for besides recall."""

from typing import Annotated

from pydantic import Field

from memsift.api import shapes
from memsift.api.boundary import router
from memsift.api.fields import App, Body, Json, NotBlank
from memsift.api.routes.recall import Filtered
from memsift.domain.memory import MEMORY_TYPES, MemoryType
from memsift.recall.query import Budget, Query
from memsift.recall.reflect import reflect

routes = router(tag="Agent")


class ReflectInclude(Body):
    facts: Json | None = Field(None, description="Send `{}` to get the cited memories in `based_on`.")


class ReflectRequest(Filtered):
    query: Annotated[str, NotBlank]
    budget: Budget = "low"
    max_tokens: int = Field(4096, gt=0)
    fact_types: list[MemoryType] | None = None
    include: ReflectInclude | None = None
    response_schema: Json | None = None


@routes.post("/reflect")
def answer(bank_id: str, body: ReflectRequest, services: App) -> Json:
    """Answer with the closest records, each with its date and id, or say that there is no record."""
    query = Query(
        text=body.query,
        types=tuple(body.fact_types or MEMORY_TYPES),
        tags=body.tag_filter(),
        owner=body.owner,
        budget=body.budget,
        max_tokens=body.max_tokens,
    )
    found = reflect(services, bank_id, query)
    cited = [shapes.fact(found.bank, memory) for memory in found.cited]
    wants_facts = body.include and body.include.facts is not None
    return {
        "text": found.text,
        "based_on": {"memories": cited, "mental_models": [], "directives": []} if wants_facts else None,
        "structured_output": None,
        "structured_output_error": "an answer made of records follows no schema" if body.response_schema else None,
        "usage": shapes.NO_USAGE,
        "trace": None,
    }
