"""Queries on the record of the LLM's calls."""

from datetime import datetime

import sqlalchemy as sa

from memsift.domain.llm import LlmRequest
from memsift.domain.selection import ALL, Page, Paging, Window
from memsift.store.records import Records
from memsift.store.tables.llm import llm_requests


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
