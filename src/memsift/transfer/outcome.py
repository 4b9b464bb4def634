"""The result of an import or an export, worked out from the audit trail, since a job stores no results."""

from dataclasses import dataclass
from typing import Any

from memsift.curate import operations
from memsift.domain.history import Action
from memsift.domain.job import EXPORTS, Job
from memsift.llm import usage
from memsift.services import Services
from memsift.store.store import Transaction


@dataclass(frozen=True, slots=True)
class OperationDetails:
    job: Job
    passages_waiting: int
    transferred: dict[str, Any]
    llm: usage.LlmStatus | None


def find_operation(services: Services, bank_id: str, job_id: str) -> OperationDetails | None:
    with services.store.read() as tx:
        if job := operations.find(tx, bank_id, job_id):
            return OperationDetails(
                job, tx.passages.count_waiting(job.key), outcome(tx, job), usage.outcome(tx, job.id)
            )
    return None


def download_url(job: Job) -> str:
    return f"/v1/default/files/download/exports/{job.id}"


def outcome(tx: Transaction, job: Job) -> dict[str, Any]:
    """Additions to an operation's `result_metadata`. There are none for other kinds of work."""
    if job.type in EXPORTS:
        return {"download_url": download_url(job), "storage_key": f"exports/{job.id}"}
    begun = tx.actions.page(job.bank, name="import", operation_id=job.id).items if job.status == "completed" else []
    return {"facts_imported": begun[0].added, "sifted": _sifted(tx, job, begun[0])} if begun else {}


def _sifted(tx: Transaction, job: Job, begun: Action) -> dict[str, int]:
    """What the extractor made of the conversations and notes: memories, repeats of memories, and passages left out."""
    actions = [action for action in tx.actions.page(job.bank, operation_id=job.id).items if action.document_id]
    documents = filter(None, (tx.documents.find(job.bank, action.document_id or "") for action in actions))
    passages = [
        passage
        for document in documents
        for passage in tx.passages.page(document.key).items
        if begun.at <= passage.recorded_at <= job.created_at
    ]
    links = [link for link in tx.evidence.in_passages(passage.key for passage in passages) if not link.ruled_out]
    kept = sum(action.added for action in actions)
    return {"kept": kept, "merged": max(len(links) - kept, 0), "left_out": sum(bool(p.left_out) for p in passages)}
