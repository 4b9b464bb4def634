"""The console's queries."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from memsift.domain.memory import UNDONE
from memsift.domain.selection import ALL, Paging
from memsift.store.jobs import IS_OPERATION
from memsift.store.tables import actions, documents, evidence, jobs, memories, passages, rulings


class Browsing:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def documents(self, bank: int, paging: Paging) -> list[int]:
        query = sa.select(documents.c.key).where(documents.c.bank == bank)
        return self._keys(query.order_by(documents.c.updated_at.desc(), documents.c.key.desc()), paging)

    def jobs(self, bank: int, status: str | None, paging: Paging) -> list[int]:
        query = sa.select(jobs.c.key).where(
            jobs.c.bank == bank, IS_OPERATION, *([jobs.c.status == status] if status else [])
        )
        return self._keys(query.order_by(jobs.c.key.desc()), paging)

    def actions(self, bank: int, paging: Paging) -> list[int]:
        return self._keys(sa.select(actions.c.key).where(actions.c.bank == bank).order_by(actions.c.key.desc()), paging)

    def never_recalled(self, bank: int) -> list[int]:
        return self._keys(sa.select(memories.c.key).where(memories.c.bank == bank, memories.c.recalls == 0), ALL)

    def latest_reasons(self, bank: int, count: int) -> Counter[str | None]:
        """Why each of the latest passages was left out; None for those that were kept."""
        query = sa.select(passages.c.left_out, passages.c.job).where(passages.c.bank == bank)
        rows = self._connection.execute(query.order_by(passages.c.key.desc()).limit(count))
        return Counter(why for why, job in rows if job is None)

    def openings(self, document_keys: Collection[int], length: int) -> dict[int, str]:
        """How each document begins."""
        query = sa.select(passages.c.document, sa.func.substr(passages.c.text, 1, length))
        rows = self._connection.execute(query.where(passages.c.document.in_(document_keys), passages.c.position == 0))
        return {document: text for document, text in rows}  # noqa: C416

    def tallies(self, document_keys: Collection[int]) -> dict[int, tuple[int, int]]:
        """How many passages each document has, and how many of them were left out."""
        query = sa.select(passages.c.document, sa.func.count(), sa.func.count(passages.c.left_out))
        query = query.where(passages.c.document.in_(document_keys), passages.c.position.is_not(None))
        rows = self._connection.execute(query.group_by(passages.c.document))
        return {document: (total, left_out) for document, total, left_out in rows}

    def retractions(self, document_keys: Collection[int]) -> dict[int, tuple[int, int]]:
        """How many of each document's memories were ruled wrong, and how many were undone."""
        undone = sa.case((memories.c.reason == UNDONE, memories.c.key))
        ruling = (rulings.c.memory == memories.c.key) & rulings.c.lifted_by.is_(None)
        query = sa.select(passages.c.document, *(sa.func.count(each.distinct()) for each in (rulings.c.memory, undone)))
        query = query.select_from(evidence.join(passages).join(memories, memories.c.key == evidence.c.memory))
        query = query.outerjoin(rulings, ruling).where(passages.c.document.in_(document_keys))
        rows = self._connection.execute(query.group_by(passages.c.document))
        return {document: (wrong, taken_back) for document, wrong, taken_back in rows}

    def _keys(self, query: sa.Select[Any], paging: Paging) -> list[int]:
        return list(self._connection.scalars(query.limit(paging.limit).offset(paging.offset)))
