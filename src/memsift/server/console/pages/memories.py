"""Lists of memories and of observations, and acting on several at once."""

from datetime import timedelta
from typing import get_args

from starlette.responses import Response

from memsift.curate import bulk
from memsift.domain.bank import Audience
from memsift.domain.errors import InvalidError
from memsift.domain.memory import MEMORY_TYPES, STATES, Kind, Stage
from memsift.domain.projects import PREFIX, seen_from
from memsift.domain.selection import MemoryFilter, Window
from memsift.domain.tags import LABELS, tag_filter
from memsift.recall.listing import list_memories, list_projects
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

NO_PROJECT = "/"
_CHOICES: dict[str, tuple[str, ...]] = {"type": MEMORY_TYPES, "kind": get_args(Kind), "stage": get_args(Stage)}


@page(f"{BANK}/memories")
def browse_memories(visit: Visit) -> Response:
    zone = visit.zone(visit.bank)
    state, last_day = visit.choice("state", (*STATES, "all"), "valid"), visit.time("to", zone)
    chosen = {name: visit.choice(name, ("", *choices), "") for name, choices in _CHOICES.items()}
    chosen["topic"] = visit.text("topic")
    tags = [*(f"{name}:{chosen[name]}" for name in LABELS if chosen[name]), *filter(None, [visit.text("tag")])]
    project = visit.text("project")
    tags += [PREFIX + project] if project not in ("", NO_PROJECT) else []
    wanted = MemoryFilter(
        audience=Audience(seen_from("" if project == NO_PROJECT else None, tag_filter(tags, "all_strict"))),
        states=STATES if state == "all" else (state,),
        types=(chosen["type"],) if chosen["type"] else None,
        words=visit.text("q"),
        by_stem=not visit.text("inside"),
        never_recalled=bool(visit.text("unused")),
        window=Window("true_from", visit.time("from", zone), last_day and last_day + timedelta(days=1)),
    )
    found = list_memories(visit.services, visit.bank_id, wanted, visit.paging)
    # The chart also links to topics that the bank no longer lists.
    topics = dict.fromkeys(filter(None, [*(topic.value for topic in visit.bank.config.topics), chosen["topic"]]))
    choices = _CHOICES | {"topic": tuple(topics), "project": tuple(list_projects(visit.services, visit.bank_id))}
    return visit.show("memories", sheet=visit.sheet(found), choices=choices, state=state, no_project=NO_PROJECT)


@action(f"{BANK}/memories", "write")
def act_on_selected(visit: Visit) -> Response:
    verb, ids = visit.choice("verb", get_args(bulk.Verb)), visit.fields.getlist("id")
    if not ids:
        raise InvalidError("Select at least one memory.")
    return visit.go(visit.back, bulk.apply_to(visit.services, visit.bank_id, verb, ids, visit.actor).action)


@page(f"{BANK}/observations")
def browse_observations(visit: Visit) -> Response:
    wanted = MemoryFilter(types=("observation",), words=visit.text("q"), by_stem=True, window=Window("true_from"))
    found = list_memories(visit.services, visit.bank_id, wanted, visit.paging)
    return visit.show("observations", sheet=visit.sheet(found))
