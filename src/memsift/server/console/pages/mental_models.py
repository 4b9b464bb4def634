"""Saved answers to standing questions."""

from starlette.responses import Response

from memsift.curate import mental_models
from memsift.domain.llm import FAULTS
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

LONGEST_NAME = 512


@page(f"{BANK}/mental-models")
def browse_mental_models(visit: Visit) -> Response:
    found = mental_models.list_models(visit.services, visit.bank_id, None, visit.paging)
    return visit.show("mental_models", sheet=visit.sheet(found), faults=FAULTS)


@action(f"{BANK}/mental-models", "write")
def create_mental_model(visit: Visit) -> Response:
    name, question = visit.required("name", LONGEST_NAME), visit.required("question")
    mental_models.create(visit.services, visit.bank.id, visit.actor, name=name, source_query=question)
    return visit.go(visit.url("/mental-models", said="refreshing"))


@action(f"{BANK}/mental-models/refresh", "write")
def refresh_mental_model(visit: Visit) -> Response:
    mental_models.request_refresh(visit.services, visit.bank_id, visit.fields.get("id", ""), visit.actor)
    return visit.go(visit.url("/mental-models", said="refreshing"))


@action(f"{BANK}/mental-models/delete", "write")
def delete_mental_model(visit: Visit) -> Response:
    mental_models.delete(visit.services, visit.bank_id, visit.fields.get("id", ""), visit.actor)
    return visit.go(visit.url("/mental-models"))
