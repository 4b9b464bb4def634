"""Queries on review items, with the actions that asked and answered them."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from memsift.domain.errors import NotFoundError
from memsift.domain.history import BOTH_HOLD, ReviewItem
from memsift.domain.selection import ALL, Page, Paging
from memsift.store import sql
from memsift.store.records import Records
from memsift.store.tables import review_items


@cache
def _conflicts(items: sa.Select[Any]) -> sa.Select[Any]:
    """The query for open conflicts. It is built once, since every recall runs it."""
    stands = review_items.c.closed_at.is_(None) | (review_items.c.answer == BOTH_HOLD)
    among = sql.among(review_items.c.memory, "keys")
    return items.where(among, stands, review_items.c.question == "conflict").order_by(review_items.c.key)


@cache
def _open_conflicts(items: sa.Select[Any]) -> sa.Select[Any]:
    about = sql.among(review_items.c.memory, "keys") | sql.among(review_items.c.other, "keys")
    return items.where(about, review_items.c.closed_at.is_(None), review_items.c.question == "conflict")


class ReviewItems(Records[ReviewItem]):
    table, record = review_items, ReviewItem

    def open(self, bank: int, paging: Paging = ALL, question: str | None = None) -> Page[ReviewItem]:
        conditions = [review_items.c.bank == bank, review_items.c.closed_at.is_(None)]
        asked = [review_items.c.question == question] if question else []
        return self._page([*conditions, *asked], [review_items.c.key], paging)

    def conflicts_among(self, memory_keys: Iterable[int]) -> list[ReviewItem]:
        keys = list(memory_keys)
        found = self._read(_conflicts(self._select()), keys=keys)
        return [item for item in found if item.other in keys]

    def open_conflicts(self, memory_keys: Iterable[int]) -> list[ReviewItem]:
        keys = list(memory_keys)
        return self._read(_open_conflicts(self._select()), keys=keys) if keys else []

    def about(self, memory: int) -> list[ReviewItem]:
        return self._all((review_items.c.memory == memory) | (review_items.c.other == memory))

    def close(self, memory: int, now: datetime) -> None:
        still_open = [item.key for item in self.about(memory) if item.closed_at is None]
        self._update_where(self._among("key", still_open), closed_at=now)

    def undo_about(self, memory: int, at: datetime) -> None:
        """Drop the questions that an action at that time raised, and ask again those that it settled."""
        about = (review_items.c.memory == memory) | (review_items.c.other == memory)
        self._delete(about, review_items.c.created_at == at, review_items.c.answer.is_(None))
        self._update_where(about, review_items.c.closed_at == at, closed_at=None)

    def named(self, bank: int, item_id: str) -> ReviewItem:
        if item := self._first(review_items.c.bank == bank, review_items.c.id == item_id):
            return item
        raise NotFoundError("Review item", item_id)

    def answered(self, bank: int, but: str = "") -> list[ReviewItem]:
        return self._all(review_items.c.bank == bank, review_items.c.answer.is_not(None), review_items.c.answer != but)

    def ask(self, item: ReviewItem, action: int) -> ReviewItem:
        return self.add(item, asked_by=action)

    def answer(self, item: ReviewItem, answer: str, action: int, now: datetime) -> None:
        self.update(item.key, answer=answer, answered_by=action, closed_at=now)

    def credit(self, keys: Iterable[int], action: int) -> None:
        """Those of these items that are closed were closed by this action."""
        self._update_where(self._among("key", keys), review_items.c.closed_at.is_not(None), answered_by=action)

    def undo(self, action: int) -> None:
        self._update_where(review_items.c.answered_by == action, answer=None, answered_by=None, closed_at=None)
        self._delete(review_items.c.asked_by == action, review_items.c.answer.is_(None))
