"""Lists of memories and of observations, and acting on several at once."""

from datetime import timedelta
from typing import get_args

from starlette.responses import Response

from memsift.curate import bulk
from memsift.domain.errors import InvalidError
from memsift.domain.memory import MEMORY_TYPES, STATES, Kind, Stage
from memsift.domain.selection import MemoryFilter
from memsift.recall.listing import Wanted, list_memories
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

_CHOICES: dict[str, tuple[str, ...]] = {"type": MEMORY_TYPES, "kind": get_args(Kind), "stage": get_args(Stage)}


@page(f"{BANK}/memories")
def browse_memories(visit: Visit) -> Response:
    with visit.reading() as (tx, bank):
        state, last_day = visit.choice("state", (*STATES, "all"), "valid"), visit.time("to", visit.zone(bank))
        wanted = Wanted(
            words=visit.text("q"),
            inside_words=bool(visit.text("inside")),
            never_recalled=bool(visit.text("unused")),
            type=visit.choice("type", ("", *_CHOICES["type"]), ""),
            kind=visit.choice("kind", ("", *_CHOICES["kind"]), ""),
            stage=visit.choice("stage", ("", *_CHOICES["stage"]), ""),
            topic=visit.text("topic"),
            state="" if state == "all" else state,
            tag=visit.text("tag"),
            since=visit.time("from", visit.zone(bank)),
            before=last_day and last_day + timedelta(days=1),
        )
        found = list_memories(visit.services, tx, bank, wanted, visit.paging)
        successors = tx.memories.by_id(bank.key, (memory.superseded_by for memory in found.items))
    # The chart also links to topics that the bank no longer lists.
    topics = dict.fromkeys(filter(None, [*(topic.value for topic in bank.config.topics), wanted.topic]))
    choices = _CHOICES | {"topic": tuple(topics)}
    return visit.show("memories", sheet=visit.sheet(found), successors=successors, choices=choices, state=state)


@action(f"{BANK}/memories", "write")
def act_on_selected(visit: Visit) -> Response:
    verb, ids = visit.choice("verb", get_args(bulk.Verb)), visit.fields.getlist("id")
    if not ids:
        raise InvalidError("Select at least one memory.")
    with visit.reading() as (tx, bank):
        wanted = MemoryFilter(states=STATES, keys=tuple(tx.memories.named(bank.key, each).key for each in ids))
    token = bulk.preview(visit.services, visit.bank_id, verb, wanted).token
    plan = bulk.apply(visit.services, visit.bank_id, verb, wanted, token, None, visit.actor)
    return visit.go(visit.back, plan.action)


@page(f"{BANK}/observations")
def browse_observations(visit: Visit) -> Response:
    with visit.reading() as (tx, bank):
        wanted = Wanted(words=visit.text("q"), type="observation", state="valid")
        found = list_memories(visit.services, tx, bank, wanted, visit.paging)
        sources = tx.observations.sources(observation.key for observation in found.items)
        facts = tx.memories.by_key(key for keys in sources.values() for key in keys)
    under = {observation: [facts[key] for key in keys] for observation, keys in sources.items()}
    return visit.show("observations", sheet=visit.sheet(found), under=under)
