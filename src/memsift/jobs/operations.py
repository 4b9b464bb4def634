"""Finding, cancelling, retrying and deleting jobs."""

from datetime import datetime

from memsift.domain.errors import ConflictError, NotFoundError
from memsift.domain.job import UNFINISHED, Job
from memsift.store.store import Transaction

ABANDONED = "its operation was deleted before it was read"


def find(tx: Transaction, bank_id: str, job_id: str) -> Job | None:
    bank, job = tx.banks.find(bank_id), tx.jobs.find(job_id)
    return job if bank and job and job.bank == bank.key else None


def cancel(tx: Transaction, bank_id: str, job_id: str, now: datetime) -> None:
    """Cancel a job. Its source stays stored, so a retry or a reprocess can still make the memories."""
    job = _named(tx, bank_id, job_id)
    if job.status not in UNFINISHED:
        raise ConflictError(f"the operation is already {job.status}")
    tx.jobs.update(job.key, status="cancelled", updated_at=now, completed_at=now)


def retry(tx: Transaction, bank_id: str, job_id: str, now: datetime) -> None:
    job = _named(tx, bank_id, job_id)
    if job.status not in ("failed", "cancelled") and not (job.status == "pending" and job.due_at > now):
        raise ConflictError(f"the operation is {job.status}; only a failed, cancelled or waiting one can be retried")
    tx.jobs.update(job.key, status="pending", failures=0, error=None, due_at=now, updated_at=now, completed_at=None)


def delete(tx: Transaction, bank_id: str, job_id: str) -> None:
    job = _named(tx, bank_id, job_id)
    if job.status in UNFINISHED:
        raise ConflictError(f"the operation is {job.status}; cancel it first")
    tx.passages.abandon(job.key, ABANDONED)
    tx.jobs.delete([job.key])


def _named(tx: Transaction, bank_id: str, job_id: str) -> Job:
    if job := find(tx, bank_id, job_id):
        return job
    raise NotFoundError("Operation", job_id)
