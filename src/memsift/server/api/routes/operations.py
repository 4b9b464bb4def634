"""Jobs, which the wire calls operations."""

from typing import Annotated

from fastapi import Query

from memsift.curate import operations
from memsift.domain.job import Job
from memsift.domain.json import Json
from memsift.domain.selection import Paging
from memsift.llm import usage
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Count, uuid_in
from memsift.server.api.shapes import envelope, iso
from memsift.transfer.outcome import find_operation

routes = router(tag="Operations")

_UNKNOWN = (
    *("operation_type", "task_type", "created_at", "updated_at", "completed_at", "error_message", "result_metadata"),
    *("mental_model_id", "retry_count", "next_retry_at", "progress", "details", "child_operations", "task_payload"),
)


@routes.get("/operations")
def list_operations(
    bank_id: str,
    services: App,
    status: str | None = None,
    type: str | None = None,
    limit: Annotated[int, Query(ge=0, le=100)] = 20,
    offset: Count = 0,
    exclude_parents: bool = False,
) -> Json:
    """List operations. A retain has no children, so it is listed under either of Hindsight's names for it."""
    paging = Paging(limit, offset)
    page = operations.list_jobs(services, bank_id, status, "batch_retain" if type == "retain" else type, paging)
    return {"bank_id": bank_id} | envelope(list(map(operation, page.items)), page.total, paging, "operations")


@routes.get("/operations/{operation_id}")
def get_operation(bank_id: str, operation_id: str, services: App, include_payload: bool = False) -> Json:
    """Get an operation. There is never a payload: a job holds ids, not text."""
    found = find_operation(services, bank_id, uuid_in("operation_id", operation_id))
    if found is None:
        return dict.fromkeys(_UNKNOWN) | {"id": operation_id, "operation_id": operation_id, "status": "not_found"}
    job = found.job
    metadata: Json = {"items_count": job.items_count, "document_id": job.document_id}
    metadata |= {"passages_waiting": found.passages_waiting} | found.transferred
    if llm := found.llm:
        metadata["llm"] = {"state": llm.state, "message": llm.message, "usage": usage.tokens_of(llm.requests)}
    return operation(job) | {"result_metadata": metadata, "child_operations": [], "task_payload": None}


@routes.delete("/operations/{operation_id}")
def cancel_operation(bank_id: str, operation_id: str, services: App) -> Json:
    operations.cancel(services, bank_id, uuid_in("operation_id", operation_id))
    return _done(operation_id, "cancelled")


@routes.post("/operations/{operation_id}/retry")
def retry_operation(bank_id: str, operation_id: str, services: App) -> Json:
    operations.retry(services, bank_id, uuid_in("operation_id", operation_id))
    return _done(operation_id, "queued again")


@routes.delete("/operations/{operation_id}/delete")
def delete_operation(bank_id: str, operation_id: str, services: App) -> Json:
    operations.delete(services, bank_id, uuid_in("operation_id", operation_id))
    return _done(operation_id, "deleted")


def operation(job: Job) -> Json:
    return {
        "id": job.id,
        "operation_id": job.id,
        **dict.fromkeys(("task_type", "operation_type"), "batch_retain" if job.type == "retain" else job.type),
        "status": job.status,
        "items_count": job.items_count,
        "document_id": job.document_id,
        "created_at": iso(job.created_at),
        "updated_at": iso(job.updated_at),
        "completed_at": iso(job.completed_at),
        "error_message": job.error,
        "retry_count": job.failures,
        "next_retry_at": iso(job.due_at) if job.status == "pending" and job.failures else None,
        **dict.fromkeys(("filename", "mental_model_id", "details", "progress")),
    }


def _done(operation_id: str, now: str) -> Json:
    return {"success": True, "message": f"The operation is {now}", "operation_id": operation_id}
