"""Saved answers to standing questions."""

from starlette.responses import Response

from memsift.domain.llm import FAULTS
from memsift.llm import mental_models, refreshing
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

LONGEST_NAME = 512


@page(f"{BANK}/mental-models")
def browse_mental_models(visit: Visit) -> Response:
    with visit.reading() as (tx, bank):
        models = tx.mental_models.page(bank.key, paging=visit.paging)
        stale = {model.key for model in models.items if refreshing.is_stale(tx, model, visit.now)}
        cited = {m.key: [each.memory for each in tx.model_sources.of(m.key) if each.cited] for m in models.items}
        found = tx.memories.by_key(key for keys in cited.values() for key in keys)
    under = {model: [found[key] for key in keys] for model, keys in cited.items()}
    return visit.show("mental_models", sheet=visit.sheet(models), under=under, stale=stale, faults=FAULTS)


@action(f"{BANK}/mental-models", "write")
def create_mental_model(visit: Visit) -> Response:
    name, question = visit.required("name", LONGEST_NAME), visit.required("question")
    mental_models.create(visit.services, visit.bank.id, visit.actor, name=name, source_query=question)
    return visit.go(visit.url("/mental-models", said="refreshing"))


@action(f"{BANK}/mental-models/refresh", "write")
def refresh_mental_model(visit: Visit) -> Response:
    mental_models.request_refresh(visit.services, visit.bank_id, visit.fields.get("id", ""), visit.actor)
    return visit.go(visit.url("/mental-models", said="refreshing"))


@action(f"{BANK}/mental-models/delete", "admin")
def delete_mental_model(visit: Visit) -> Response:
    mental_models.delete(visit.services, visit.bank_id, visit.fields.get("id", ""), visit.actor)
    return visit.go(visit.url("/mental-models"))
