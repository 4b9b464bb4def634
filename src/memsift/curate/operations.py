"""Listing, cancelling, retrying and deleting a bank's operations."""

from memsift.domain.job import Job
from memsift.domain.selection import Page, Paging
from memsift.jobs import operations
from memsift.services import Services


def list_jobs(services: Services, bank_id: str, status: str | None, kind: str | None, paging: Paging) -> Page[Job]:
    with services.store.read() as tx:
        return tx.jobs.page(tx.banks.named(bank_id).key, status, kind, paging)


def cancel(services: Services, bank_id: str, job_id: str) -> None:
    with services.store.write() as tx:
        operations.cancel(tx, bank_id, job_id, services.clock())
    _wake(services)


def retry(services: Services, bank_id: str, job_id: str) -> None:
    with services.store.write() as tx:
        operations.retry(tx, bank_id, job_id, services.clock())
    _wake(services)


def delete(services: Services, bank_id: str, job_id: str) -> None:
    with services.store.write() as tx:
        operations.delete(tx, bank_id, job_id)


def _wake(services: Services) -> None:
    services.worker.wake()
    services.llm_worker.wake()
