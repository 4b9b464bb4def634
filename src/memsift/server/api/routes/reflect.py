"""Reflect."""

from typing import Annotated

from anyio import to_thread
from fastapi import Request
from pydantic import Field

from memsift.domain.json import Json
from memsift.domain.llm import FAULTS
from memsift.domain.memory import MEMORY_TYPES, MemoryType
from memsift.llm import usage
from memsift.llm.calls import Caller
from memsift.llm.reflect import ReflectAnswer, ReflectQuestion, answer, require_schema
from memsift.recall.query import Budget, Query
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import LARGEST_NUMBER, App, Body, Name, NotBlank, Prose
from memsift.server.api.tag_groups import Filtered

routes = router(tag="Reflect")


class ReflectInclude(Body):
    facts: Json | None = Field(None, description="Send `{}` to get what the answer rests on, in `based_on`.")
    tool_calls: Json | None = Field(None, description="Send `{}` to get the steps, in `trace`.")


class ReflectRequest(Filtered):
    query: Annotated[str, NotBlank]
    context: Prose | None = None
    budget: Budget = "low"
    max_tokens: int = Field(4096, gt=0, le=LARGEST_NUMBER)
    fact_types: list[MemoryType] | None = None
    include: ReflectInclude | None = None
    response_schema: Json | None = None
    apply_all_directives: bool = False
    exclude_mental_models: bool = False
    exclude_mental_model_ids: list[Name] | None = None


@routes.post("/reflect")
async def reflect(bank_id: str, body: ReflectRequest, services: App, request: Request) -> Json:
    """Answer a question with citations, or say that there is no answer. With no LLM, return the records."""
    query = Query(
        text="\n".join(filter(None, (body.query, body.context))),
        types=tuple(body.fact_types or MEMORY_TYPES),
        tags=body.tag_filter(),
        owner=body.owner,
        budget=body.budget,
    )
    question = ReflectQuestion(
        query=query,
        max_tokens=body.max_tokens,
        schema=require_schema(body.response_schema) if body.response_schema else None,
        all_directives=body.apply_all_directives,
        models_left_out=None if body.exclude_mental_models else body.exclude_mental_model_ids or (),
    )
    caller, include = Caller(services, None, "reflect"), body.include or ReflectInclude()
    found = await to_thread.run_sync(answer, caller, bank_id, question, limiter=request.app.state.reflections)
    unstructured = "an answer made of records follows no schema" if question.schema and not found.by_llm else None
    return {
        "text": found.reflection.text,
        "based_on": None if include.facts is None else based_on(found),
        "structured_output": found.structured,
        "structured_output_error": found.structure_error or unstructured,
        "usage": usage.tokens_of(found.requests),
        "trace": None if include.tool_calls is None else _trace(question, found),
        "warnings": warnings(found),
    }


def based_on(found: ReflectAnswer) -> Json:
    return {
        "memories": [shapes.fact(found.reflection.bank.id, memory) for memory in found.reflection.cited],
        "sources": [shapes.quote(found.reflection.bank.id, each) for each in found.reflection.quoted],
        "mental_models": [{"id": model.id, "text": model.content, "context": model.name} for model in found.models],
        "directives": [{"id": each.id, "name": each.name, "content": each.content} for each in found.directives],
    }


def warnings(found: ReflectAnswer) -> list[str]:
    if found.fault in (None, "not_configured"):
        return []
    return [f"{FAULTS[found.fault]}; the closest records are given instead"]


def llm_calls(found: ReflectAnswer) -> list[Json]:
    return [{"scope": request.purpose, "duration_ms": request.milliseconds} for request in found.requests]


def _trace(question: ReflectQuestion, found: ReflectAnswer) -> Json:
    output = {"memory_ids": [memory.id for memory in found.read]}
    search = {"tool": "recall", "input": {"budget": question.query.budget}, "output": output, "iteration": 0}
    return {"tool_calls": [search | {"duration_ms": found.recall_milliseconds}], "llm_calls": llm_calls(found)}
