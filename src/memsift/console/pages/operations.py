"""Background work, and the trail of who did what."""

from typing import get_args

from starlette.responses import Response

from memsift.console.routing import BANK, action, page
from memsift.console.visit import Visit
from memsift.domain.job import JobStatus
from memsift.jobs import operations
from memsift.llm import usage

_MOVES = {"retry": operations.retry, "cancel": operations.cancel}


@page(f"{BANK}/operations")
def browse_operations(visit: Visit) -> Response:
    status = visit.choice("status", ("", *get_args(JobStatus)), "")
    with visit.reading() as (tx, bank):
        keys = tx.browsing.jobs(bank.key, status, visit.paging)
        found = tx.jobs.by_key(keys)
    sheet = visit.sheet([found[key] for key in keys])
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
        keys = tx.browsing.actions(bank.key, visit.paging)
        found = tx.actions.by_key(keys)
        memories = tx.memories.by_key(tx.browsing.memories(bank.key, [each.memory_id for each in found.values()]))
    sheet = visit.sheet([found[key] for key in keys])
    return visit.show("history", sheet=sheet, memories={memory.id: memory for memory in memories.values()})
