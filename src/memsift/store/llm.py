"""Queries on the LLM's errands and requests."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, get_args

import sqlalchemy as sa

from memsift.domain.llm import Errand, ErrandKind, Fault, LlmRequest
from memsift.domain.selection import ALL, Page, Paging, Window
from memsift.store.records import Records
from memsift.store.tables import passages
from memsift.store.tables.llm import errands, llm_requests


def _failed(failed: bool) -> sa.ColumnElement[bool]:
    return errands.c.fault.is_not(None) if failed else errands.c.fault.is_(None)


class Errands(Records[Errand]):
    table, record = errands, Errand

    def find(self, kind: ErrandKind, subject: int) -> Errand | None:
        return self._first(errands.c.kind == kind, errands.c.subject == subject)

    def queue(self, bank: int, kind: ErrandKind, subject: int, now: datetime, **values: Any) -> None:
        """One that is queued already takes these values, and keeps its count of attempts."""
        if errand := self.find(kind, subject):
            if values:
                self.update(errand.key, **values)
        else:
            self.add(replace(Errand(bank=bank, kind=kind, subject=subject, due_at=now, created_at=now), **values))

    def next_due(
        self, now: datetime, kinds: Sequence[ErrandKind] = get_args(ErrandKind), operation_id: str | None = None
    ) -> Errand | None:
        theirs = self._attended_by(operation_id) if operation_id else sa.true()
        query = self._select(errands.c.due_at <= now, errands.c.kind.in_(kinds), theirs)
        return next(iter(self._read(query.order_by(errands.c.due_at, errands.c.key).limit(1))), None)

    def like(self, errand: Errand, now: datetime, limit: int) -> list[Errand]:
        """Others that could share its call. Those that are only waiting for company need not be due."""
        ready = (errands.c.due_at <= now) | (errands.c.attempts == 0)
        query = self._select(errands.c.bank == errand.bank, errands.c.kind == errand.kind, errands.c.key != errand.key)
        return self._read(query.where(ready).order_by(errands.c.key).limit(limit))

    def of_operation(self, operation_id: str) -> list[Errand]:
        return self._all(errands.c.operation_id == operation_id)

    def release(self, operation_id: str, fault: Fault | None) -> None:
        self._update_where(self._attended_by(operation_id), attended=False, **({"fault": fault} if fault else {}))

    def hasten(self, bank: int, now: datetime, kinds: Sequence[ErrandKind], *, failed: bool, **values: Any) -> int:
        return self._update_where(
            errands.c.bank == bank,
            errands.c.kind.in_(kinds),
            ~errands.c.attended,
            _failed(failed),
            due_at=now,
            **values,
        )

    def is_reading(self, bank: int) -> bool:
        """Whether the bank's memories are about to change."""
        return bool(self._count(errands.c.bank == bank, errands.c.kind.in_(("settle", "observe")), _failed(False)))

    def count_by_kind(self, *, failed: bool) -> dict[str, int]:
        return self._count_by(errands.c.kind, _failed(failed))

    def unread(self, document: int, limit: int) -> list[int]:
        """The keys of a document's first passages that the LLM has yet to read."""
        waiting = (passages.c.document == document, passages.c.for_llm.is_not(None), passages.c.position.is_not(None))
        query = sa.select(passages.c.key).where(*waiting, passages.c.job.is_(None)).order_by(passages.c.position)
        return list(self._connection.scalars(query.limit(limit)))

    def mark_read(self, keys: Iterable[int]) -> None:
        for key in keys:
            self._connection.execute(passages.update().where(passages.c.key == key).values(for_llm=None))

    def _attended_by(self, operation_id: str) -> sa.ColumnElement[bool]:
        return (errands.c.operation_id == operation_id) & errands.c.attended


class LlmRequests(Records[LlmRequest]):
    table, record = llm_requests, LlmRequest

    def page(
        self, bank: int, window: Window | None, paging: Paging = ALL, *, failed: bool | None = None, **equal: str | None
    ) -> Page[LlmRequest]:
        conditions = [llm_requests.c[name] == value for name, value in equal.items() if value is not None]
        if failed is not None:
            conditions.append(llm_requests.c.fault.is_not(None) if failed else llm_requests.c.fault.is_(None))
        ours = [llm_requests.c.bank == bank, *conditions, *self._within(window)]
        return self._page(ours, [llm_requests.c.key.desc()], paging)

    def of_operation(self, operation_id: str) -> list[LlmRequest]:
        return self._all(llm_requests.c.operation_id == operation_id)

    def totals(self, window: Window) -> tuple[int, int, int]:
        """In all banks: the calls, those of them that failed, and their tokens."""
        tokens = sa.func.sum(llm_requests.c.input_tokens + llm_requests.c.output_tokens)
        query = sa.select(sa.func.count(), sa.func.count(llm_requests.c.fault), tokens).where(*self._within(window))
        calls, failed, spent = self._connection.execute(query).one()
        return calls, failed, int(spent or 0)

    def last_failed(self) -> LlmRequest | None:
        return self._newest(llm_requests.c.fault.is_not(None))

    def drop_before(self, moment: datetime) -> None:
        self._delete(llm_requests.c.started_at < moment)
