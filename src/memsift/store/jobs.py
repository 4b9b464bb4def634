"""Queries on the job table."""

from collections.abc import Collection
from datetime import datetime

from memsift.domain.job import UNFINISHED, Job
from memsift.domain.selection import Page, Paging
from memsift.store.records import Records
from memsift.store.tables import jobs


class Jobs(Records[Job]):
    table, record = jobs, Job

    def find(self, job_id: str) -> Job | None:
        return self._first(jobs.c.id == job_id)

    def next_due(self, now: datetime, kinds: Collection[str]) -> Job | None:
        """The job that has waited longest for a step. One whose worker died is due when its lease ends."""
        query = self._select(jobs.c.status.in_(UNFINISHED), jobs.c.due_at <= now, jobs.c.type.in_(list(kinds)))
        return next(iter(self._read(query.order_by(jobs.c.due_at, jobs.c.key).limit(1))), None)

    def leased(self, now: datetime) -> list[Job]:
        return self._all(jobs.c.status == "processing", jobs.c.due_at > now)

    def page(self, bank: int, status: str | None, kind: str | None, paging: Paging) -> Page[Job]:
        conditions = [jobs.c[name] == value for name, value in (("status", status), ("type", kind)) if value]
        return self._page([jobs.c.bank == bank, *conditions], [jobs.c.key.desc()], paging)

    def count_by_status(self, bank: int) -> dict[str, int]:
        return self._count_by(jobs.c.status, jobs.c.bank == bank)

    def unfinished(self, bank: int) -> list[Job]:
        return self._all(jobs.c.status.in_(UNFINISHED), jobs.c.bank == bank)
