"""Queries on the store as a whole: which one it is, and how much it holds."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from memsift.domain.identity import Identity
from memsift.domain.job import UNFINISHED
from memsift.store.jobs import IS_OPERATION
from memsift.store.records import Records
from memsift.store.tables import banks, identity, jobs, memories


@dataclass(frozen=True, slots=True)
class Totals:
    banks: int
    memories: int
    jobs: dict[str, int]
    """Those that wait, run or have failed, by status."""
    oldest_job_at: datetime | None


class WholeStore(Records[Identity]):
    table, record = identity, Identity

    def identity(self) -> Identity | None:
        return next(iter(self._all()), None)

    def first_bank_at(self) -> datetime | None:
        first: datetime | None = self._connection.scalar(sa.select(sa.func.min(banks.c.created_at)))
        return first

    def totals(self) -> Totals:
        oldest = sa.select(sa.func.min(jobs.c.created_at)).where(jobs.c.status.in_(UNFINISHED), IS_OPERATION)
        return Totals(
            banks=self._rows(banks),
            memories=self._rows(memories),
            jobs={
                status: self._rows(jobs, IS_OPERATION & (jobs.c.status == status)) for status in (*UNFINISHED, "failed")
            },
            oldest_job_at=self._connection.scalar(oldest),
        )

    def _rows(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
        return self._connection.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions)) or 0
