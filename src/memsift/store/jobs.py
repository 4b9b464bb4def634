"""Queries on the job table."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from memsift.domain.job import DEFERRED, UNFINISHED, Job, JobType
from memsift.domain.selection import Page, Paging
from memsift.store.records import Condition, Records
from memsift.store.tables import jobs, passages

IS_OPERATION = jobs.c.type.not_in(DEFERRED)
_WAITS = (jobs.c.type.in_(DEFERRED), jobs.c.status.in_(UNFINISHED))


class Jobs(Records[Job]):
    table, record = jobs, Job

    def find(self, job_id: str) -> Job | None:
        return self._first(jobs.c.id == job_id)

    def is_cancelled(self, job_id: str | None) -> bool:
        return bool(self._count(jobs.c.id == job_id, jobs.c.status == "cancelled"))

    def next_due(
        self,
        now: datetime,
        kinds: Collection[str],
        *,
        bulk: bool | None = None,
        after_bank: int = 0,
        skipped_banks: Collection[int] = (),
    ) -> Job | None:
        """The job that has waited longest in the next bank that has one, so that banks take turns.

        A bank takes one such step at a time, so that its turns are read in the order in which they came. A job whose
        worker died is due when its lease ends. `bulk` selects only bulk jobs, or only the others.
        """
        sized = [] if bulk is None else [jobs.c.is_bulk == bulk]
        busy = sa.select(jobs.c.bank).where(*self._leased(now, kinds), *sized).correlate(None)
        query = self._select(jobs.c.status.in_(UNFINISHED), jobs.c.due_at <= now, jobs.c.type.in_(list(kinds)), *sized)
        query = query.where(jobs.c.bank.not_in(busy), jobs.c.bank.not_in(list(skipped_banks)))
        query = query.order_by(jobs.c.bank <= after_bank, jobs.c.bank, jobs.c.due_at, jobs.c.key)
        return next(iter(self._read(query.limit(1))), None)

    def claim(
        self, now: datetime, kinds: Collection[str], until: datetime, *, bulk: bool | None = None, after_bank: int = 0
    ) -> Job | None:
        """Lease the next job. If another worker is taking a bank's next job, that whole bank is skipped."""
        skipped: list[int] = []
        while job := self.next_due(now, kinds, bulk=bulk, after_bank=after_bank, skipped_banks=skipped):
            unchanged = self._select(jobs.c.key == job.key, jobs.c.status == job.status, jobs.c.due_at == job.due_at)
            if self._read(unchanged.with_for_update(skip_locked=True, key_share=True)):
                self.update(job.key, status="processing", due_at=until, updated_at=now)
                return job
            skipped.append(job.bank)
        return None

    def renew(self, key: int, until: datetime) -> None:
        self._update_where(jobs.c.key == key, jobs.c.status == "processing", due_at=until)

    def end_leases(self, now: datetime, kinds: Collection[str]) -> None:
        """Release leased jobs, each to its old place in the queue."""
        self._update_where(*self._leased(now, kinds), due_at=jobs.c.created_at)

    def page(self, bank: int, status: str | None, kind: str | None, paging: Paging) -> Page[Job]:
        conditions = [jobs.c[name] == value for name, value in (("status", status), ("type", kind)) if value]
        return self._page([jobs.c.bank == bank, IS_OPERATION, *conditions], [jobs.c.key.desc()], paging)

    def count_by_status(self, bank: int) -> dict[str, int]:
        return self._count_by(jobs.c.status, jobs.c.bank == bank, IS_OPERATION)

    def unfinished(self, bank: int) -> list[Job]:
        return self._all(jobs.c.status.in_(UNFINISHED), jobs.c.bank == bank, IS_OPERATION)

    def retains_before(self, job: Job) -> list[Job]:
        """The bank's earlier retains that have passages left, oldest first, except those that are failing."""
        earlier = (jobs.c.bank == job.bank, jobs.c.key < job.key, jobs.c.status.in_(UNFINISHED), jobs.c.failures == 0)
        return self._all(*earlier, sa.exists().where(passages.c.job == jobs.c.key))

    def defer(self, bank: int, kind: JobType, subject: int, now: datetime, **values: Any) -> None:
        """Queue a deferred job. One that waits already takes these values, and keeps its count of attempts."""
        if (job := self.waiting(kind, subject)) is None:
            self.add(replace(Job.new(bank, kind, now, subject=subject), **values))
        elif values:
            self.update(job.key, **values)

    def waiting(self, kind: JobType, subject: int) -> Job | None:
        return self._first(jobs.c.type == kind, jobs.c.subject == subject, jobs.c.status.in_(UNFINISHED))

    def deferred(self, bank: int, limit: int | None = None, kind: JobType | None = None) -> list[Job]:
        query = self._select(jobs.c.bank == bank, *_WAITS, *([jobs.c.type == kind] if kind else []))
        return self._read(query.order_by(jobs.c.key).limit(limit))

    def children(self, operation_id: str) -> list[Job]:
        return self._all(jobs.c.parent == operation_id, *_WAITS)

    def count_deferred(self, *, failed: bool) -> dict[str, int]:
        return self._count_by(jobs.c.type, *_WAITS, jobs.c.error.is_not(None) == failed)

    def _leased(self, now: datetime, kinds: Collection[str]) -> list[Condition]:
        return [jobs.c.status == "processing", jobs.c.due_at > now, jobs.c.type.in_(list(kinds))]
