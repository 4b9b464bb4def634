"""Finding, listing, cancelling, retrying and deleting a bank's operations."""

from memsift.domain.errors import ConflictError, NotFoundError
from memsift.domain.job import ABANDONED, UNFINISHED, Job
from memsift.domain.selection import Page, Paging
from memsift.services import Services
from memsift.store.store import Transaction


def find(tx: Transaction, bank_id: str, job_id: str) -> Job | None:
    bank, job = tx.banks.find(bank_id), tx.jobs.find(job_id)
    return job if bank and job and job.bank == bank.key else None


def list_jobs(services: Services, bank_id: str, status: str | None, kind: str | None, paging: Paging) -> Page[Job]:
    with services.store.read() as tx:
        return tx.jobs.page(tx.banks.named(bank_id).key, status, kind, paging)


def cancel(services: Services, bank_id: str, job_id: str) -> None:
    """Cancel a job. Its source stays stored, so a retry or a reprocess can still make the memories."""
    with services.store.write(bank_id) as tx:
        now, job = services.clock(), _named(tx, bank_id, job_id)
        if job.status not in UNFINISHED:
            raise ConflictError(f"the operation is already {job.status}")
        tx.jobs.update(job.key, status="cancelled", updated_at=now, completed_at=now)
    _wake(services)


def retry(services: Services, bank_id: str, job_id: str) -> None:
    with services.store.write(bank_id) as tx:
        now, job = services.clock(), _named(tx, bank_id, job_id)
        if job.status not in ("failed", "cancelled") and not (job.status == "pending" and job.due_at > now):
            raise ConflictError(
                f"the operation is {job.status}; only a failed, cancelled or waiting one can be retried"
            )
        tx.jobs.update(job.key, status="pending", failures=0, error=None, due_at=now, updated_at=now, completed_at=None)
    _wake(services)


def delete(services: Services, bank_id: str, job_id: str) -> None:
    with services.store.write(bank_id) as tx:
        job = _named(tx, bank_id, job_id)
        if job.status in UNFINISHED:
            raise ConflictError(f"the operation is {job.status}; cancel it first")
        tx.passages.abandon(job.key, ABANDONED)
        tx.jobs.delete([job.key])


def _named(tx: Transaction, bank_id: str, job_id: str) -> Job:
    if job := find(tx, bank_id, job_id):
        return job
    raise NotFoundError("Operation", job_id)


def _wake(services: Services) -> None:
    services.worker.wake()
    services.llm_worker.wake()
