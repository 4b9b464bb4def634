"""Background work, and the trail of who did what."""

from typing import get_args

from starlette.responses import Response

from memsift.curate.undo import CORRECTING
from memsift.domain.job import JobStatus
from memsift.domain.selection import Paging
from memsift.jobs import operations
from memsift.llm import usage
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit

CHANGES_SHOWN = 3
_MOVES = {"retry": operations.retry, "cancel": operations.cancel}


@page(f"{BANK}/operations")
def browse_operations(visit: Visit) -> Response:
    status = visit.choice("status", ("", *get_args(JobStatus)), "")
    with visit.reading() as (tx, bank):
        sheet = visit.sheet(tx.jobs.page(bank.key, status, None, visit.paging))
    # The LLM's figures are those of every bank.
    llm = usage.status(visit.services) if visit.grant and visit.grant.allows(None, "read") else None
    return visit.show("operations", sheet=sheet, status=status, statuses=get_args(JobStatus), llm=llm)


@action(f"{BANK}/operations", "write")
def move_operation(visit: Visit) -> Response:
    move, services = _MOVES[visit.choice("verb", _MOVES)], visit.services
    with services.store.write() as tx:
        move(tx, visit.bank_id, visit.required("id"), visit.now)
    for worker in (services.worker, services.llm_worker):
        worker.wake()
    return visit.go(visit.back)


@page(f"{BANK}/history")
def browse_history(visit: Visit) -> Response:
    with visit.reading() as (tx, bank):
        sheet = visit.sheet(tx.actions.page(bank.key, paging=visit.paging))
        memories = tx.memories.by_id(bank.key, (each.memory_id for each in sheet.items))
        undone = tx.actions.undone_by(bank.key, (each for each in sheet.items if each.name == "undo"))
        corrections = (each for each in sheet.items if each.name in (*CORRECTING, "undo"))
        changed = {each.key: tx.memories.changed_by(each.key, Paging(CHANGES_SHOWN)) for each in corrections}
    return visit.show("history", sheet=sheet, memories=memories, undone=undone, changed=changed)


@page(f"{BANK}/action")
def show_action(visit: Visit) -> Response:
    with visit.reading() as (tx, bank):
        shown = tx.actions.named(bank.key, visit.required("id"))
        sheet = visit.sheet(tx.memories.changed_by(shown.key, visit.paging))
    return visit.show("action", action=shown, sheet=sheet)
