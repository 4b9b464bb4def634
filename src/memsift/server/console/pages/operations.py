"""Background work, and the audit trail."""

from typing import get_args

from starlette.responses import Response

from memsift.curate import audit_trail, operations
from memsift.domain.job import JobStatus
from memsift.llm import usage
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

_MOVES = {"retry": operations.retry, "cancel": operations.cancel}


@page(f"{BANK}/operations")
def browse_operations(visit: Visit) -> Response:
    status = visit.choice("status", ("", *get_args(JobStatus)), "")
    sheet = visit.sheet(operations.list_jobs(visit.services, visit.bank_id, status, None, visit.paging))
    # The LLM's figures are those of every bank.
    llm = usage.status(visit.services) if visit.grant and visit.grant.allows(None, "read") else None
    return visit.show("operations", sheet=sheet, status=status, statuses=get_args(JobStatus), llm=llm)


@action(f"{BANK}/operations", "write")
def move_operation(visit: Visit) -> Response:
    _MOVES[visit.choice("verb", _MOVES)](visit.services, visit.bank_id, visit.required("id"))
    return visit.go(visit.back)


@page(f"{BANK}/history")
def browse_history(visit: Visit) -> Response:
    history = audit_trail.get_history(visit.services, visit.bank_id, visit.paging)
    return visit.show("history", sheet=visit.sheet(history.actions), history=history)


@page(f"{BANK}/action")
def show_action(visit: Visit) -> Response:
    shown, changed = audit_trail.get_action(visit.services, visit.bank_id, visit.required("id"), visit.paging)
    return visit.show("action", action=shown, sheet=visit.sheet(changed))
