"""One memory: its sources, its history, and correcting it."""

from typing import Any, get_args

from starlette.responses import Response

from memsift.curate import actions, verify
from memsift.curate.explanation import explain
from memsift.curate.undo import undo
from memsift.domain.errors import InvalidError
from memsift.domain.memory import Kind, Stage, entity_id
from memsift.recall.listing import list_projects
from memsift.recall.memories import get_memory
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

MEMORY = f"{BANK}/memories/{{memory_id}}"
_LABELS: dict[str, tuple[str, ...]] = {"kind": get_args(Kind), "stage": get_args(Stage)}
_MOVES: dict[str, tuple[dict[str, Any], str | None]] = {
    "invalidate": ({}, "invalidated"),
    "restore": ({}, "valid"),
    "pin": ({"pinned": True}, None),
    "unpin": ({"pinned": False}, None),
}


@page(MEMORY)
def show_memory(visit: Visit) -> Response:
    found = explain(visit.services, visit.bank_id, visit.request.path_params["memory_id"])
    return visit.show(
        "memory",
        explanation=found,
        memory=found.memory,
        chain=found.succession,
        sources=visit.cut(found.sources, "sources"),
        history=visit.cut(found.history[::-1], "history"),
        entities={name: entity_id(name) for name in found.memory.entities},
        projects=list_projects(visit.services, visit.bank_id),
        choices=_LABELS | {"topic": tuple(topic.value for topic in visit.bank.config.topics)},
    )


@action(f"{MEMORY}/correct", "write")
def correct_memory(visit: Visit) -> Response:
    target, text = _target(visit), visit.text("text")
    if not visit.text("reviewed") and (stale := actions.preview_correction(visit.services, target, text)):
        return visit.show("mend", target=target, text=text, stale=stale)
    return _to(visit, actions.correct(visit.services, target, text, visit.fields.getlist("mend")))


@action(f"{MEMORY}/edit", "write")
def edit_memory(visit: Visit) -> Response:
    target = _target(visit)
    memory = get_memory(visit.services, visit.bank_id, target.memory_id).memory
    given = {name: visit.choice(name, ("", *choices), "") or None for name, choices in _LABELS.items()}
    given |= {"text": visit.required("text"), "topic": visit.text("topic") or None}
    # A browser drops the white space around a text and changes its line ends, which is no edit.
    stored = {name: getattr(memory, name) for name in given} | {"text": memory.text.replace("\r\n", "\n").strip()}
    changed = {name: value for name, value in given.items() if value and value != stored[name]}
    if not changed:
        raise InvalidError("Nothing was changed.")
    return _to(visit, actions.update(visit.services, target, changed))


@action(f"{MEMORY}/move", "write")
def move_memory(visit: Visit) -> Response:
    values, state = _MOVES[visit.choice("verb", _MOVES)]
    return _to(visit, actions.update(visit.services, _target(visit), dict(values), state))


@action(f"{MEMORY}/project", "write")
def set_project(visit: Visit) -> Response:
    return _to(visit, actions.update(visit.services, _target(visit), {"project": visit.text("project")}))


@action(f"{BANK}/undo", "write")
def undo_action(visit: Visit) -> Response:
    undone, _ = undo(visit.services, visit.bank_id, visit.required("action"), visit.actor)
    # Undoing a correction retires the memory that the page showed, so it turns to the one that is back.
    is_about_memory = undone.name == "correct" and visit.back.startswith(visit.url("/memories/"))
    return visit.go(visit.url(f"/memories/{undone.memory_id}") if is_about_memory else visit.back, undone)


@action(f"{BANK}/verify", "read")
def verify_action(visit: Visit) -> Response:
    request = verify.VerifyOptions(action_id=visit.required("action"))
    return visit.show("verification", verification=verify.verify(visit.services, visit.bank_id, request))


def _target(visit: Visit) -> actions.Target:
    memory_id, reason = visit.request.path_params["memory_id"], visit.text("reason") or None
    return actions.Target(visit.bank_id, memory_id, visit.actor, reason, visit.time("seen_at"))


def _to(visit: Visit, done: actions.ActionResult) -> Response:
    return visit.go(visit.url(f"/memories/{done.memory.id}"), done.action)
