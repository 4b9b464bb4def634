"""Auditing a bank, cleaning it, and answering its review queue."""

from typing import Annotated

from pydantic import Field

from memsift.curate import feedback
from memsift.curate.audit import clean, progress, remote, report, review
from memsift.curate.audit.progress import Progress
from memsift.domain.json import Json
from memsift.recall.memories import details_of
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import LARGEST_NUMBER, App, Body, Name, Paged, Who, uuid_in

routes = router(tag="Inspection")


class AuditRequest(Body):
    elsewhere: remote.RemoteBank | None = Field(
        None, description="A bank as another server lists it, to audit in place of this one. None of it is stored."
    )


class CleanRequest(Body):
    confirm: Name | None = Field(None, description="The token of the plan. Without it nothing changes.")
    spared: list[Name] = Field([], description="With `confirm`: memories to keep, though the plan retires them.")
    second_opinion: bool = Field(False, description="Without `confirm`: ask the LLM which of those it would keep.")
    reconsider: bool = Field(False, description="Also propose what a person has restored or spared.")
    fold_tags: bool = True
    examples: Annotated[int, Field(ge=0, le=LARGEST_NUMBER)] = 5


class AnswerRequest(Body):
    answer: review.Answer


@routes.post("/audit")
def audit_bank(bank_id: str, services: App, body: AuditRequest | None = None) -> report.AuditReport:
    """Diagnose the bank. No memory changes; the figures are kept for the trend."""
    listing = body and body.elsewhere
    work = remote.audit(services, bank_id, listing) if listing else report.audit(services, bank_id)
    return progress.run(services, bank_id, work)


@routes.post("/clean")
def clean_bank(bank_id: str, services: App, actor: Who, body: CleanRequest | None = None) -> clean.CleaningReport:
    """Plan a cleaning or, given the plan's token, apply it. `undo` reverts all but the masking of secrets."""
    body = body or CleanRequest()
    options = clean.Options(body.fold_tags, body.reconsider, body.examples)
    if body.confirm is None:
        work = clean.preview(services, bank_id, options, second_opinion=body.second_opinion)
    else:
        work = clean.apply(services, bank_id, body.confirm, actor, options, set(body.spared))
    return progress.run(services, bank_id, work)


@routes.get("/audit/progress")
async def get_progress(bank_id: str, services: App) -> Progress | None:
    """Get the current step of the running audit or cleaning."""
    return progress.current(services, bank_id)


@routes.get("/review")
def list_review_items(bank_id: str, paging: Paged, services: App) -> Json:
    """List the questions that only a person can settle, the most harmful first."""
    page, now = paging.of(review.list_cases(services, bank_id)), services.clock()
    found = details_of(services, bank_id, [memory for case in page.items for memory in case.by_age])
    shown = {each.memory.key: shapes.memory(bank_id, each, now) for each in found}
    return shapes.envelope([_item(case, shown) for case in page.items], page.total, paging)


@routes.post("/review/{item_id}")
def answer_review_item(bank_id: str, item_id: str, body: AnswerRequest, services: App, actor: Who) -> Json:
    """Settle an item with one of its choices. It is not asked again, unless this is undone."""
    action = review.answer(services, bank_id, uuid_in("item_id", item_id), body.answer, actor)
    return {"id": item_id, "answer": body.answer, "action_id": action.id}


@routes.get("/learned")
def get_learned(bank_id: str, paging: Paged, services: App) -> Json:
    """List the memories that the bank learns from, and the messages that it has left out for being like them."""
    found = feedback.learned(services, bank_id, paging)
    left_out = [
        {"chunk_id": shapes.chunk_id(bank_id, each.document_id, each.position), "text": each.text}
        for each in found.left_out.items
    ]
    return {
        "enabled": found.is_on,
        "examples": [{"id": each.memory_id, "text": each.text, "wanted": each.is_wanted} for each in found.examples],
        "left_out": shapes.envelope(left_out, found.left_out.total, paging),
    }


@routes.post("/learned/{memory_id}/drop")
def drop_example(bank_id: str, memory_id: str, services: App, actor: Who) -> Json:
    """Stop learning from this memory, which itself stays as it is."""
    return {"action_id": feedback.unlearn(services, bank_id, memory_id, actor).id}


def _item(case: review.ReviewCase, shown: dict[int, Json]) -> Json:
    item, form, (recommended, because) = case.item, review.QUESTION_TYPES[case.item.question], case.recommendation
    return {
        "id": item.id,
        "question": item.question,
        "prompt": form.prompt,
        "memory": shown[case.memory.key],
        "other": shown[case.others[0].key] if case.others else None,
        "newer_id": case.by_age[-1].id if case.others else None,
        "sides": [{"heading": heading, "memory": shown[memory.key]} for heading, memory in case.sides],
        "choices": form.choices,
        "recommended": recommended,
        "because": because,
        "confidence": item.confidence,
        "created_at": shapes.iso(item.created_at),
    }
