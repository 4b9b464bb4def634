"""Queries that audits and cleaning need."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from memsift.store import sql
from memsift.store.tables import actions, appraisals, audits, changes, memories, review_items

_VOUCHING = ("edit", "correct", "restore", "bulk_restore", "promote")
_CLEANING = ("clean", "review")


class CachedAnswers:
    """What the models made of a memory or a pair, under a keyed hash of the question, so that it is asked once."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def of(self, bank: int) -> dict[str, bytes]:
        query = sa.select(appraisals.c.digest, appraisals.c.answer).where(appraisals.c.bank == bank)
        return {digest: answer for digest, answer in self._connection.execute(query)}  # noqa: C416

    def add_all(self, bank: int, answers: Mapping[str, tuple[int, bytes]]) -> None:
        """Each answer comes with the key of the memory that it goes with. One that is gone meanwhile is skipped."""
        wanted = sql.among(memories.c.key, [memory for memory, _ in answers.values()])
        present = set(self._connection.scalars(sa.select(memories.c.key).where(wanted)))
        rows = [
            {"bank": bank, "memory": memory, "digest": digest, "answer": answer}
            for digest, (memory, answer) in answers.items()
            if memory in present
        ]
        if rows:
            self._connection.execute(appraisals.insert(), rows)

    def delete(self, bank: int, digests: Iterable[str]) -> None:
        unwanted = sql.among(appraisals.c.digest, list(digests))
        self._connection.execute(appraisals.delete().where(appraisals.c.bank == bank, unwanted))


class Audits:
    """The figures of past audits."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def add(self, bank: int, at: datetime, figures: dict[str, int]) -> None:
        self._connection.execute(audits.insert(), {"bank": bank, "at": at, "figures": figures})

    def latest(self, bank: int, count: int) -> list[tuple[datetime, dict[str, int]]]:
        """Oldest first."""
        query = sa.select(audits.c.at, audits.c.figures).where(audits.c.bank == bank)
        rows = self._connection.execute(query.order_by(audits.c.key.desc()).limit(count))
        return [(at, figures) for at, figures in rows][::-1]

    def delete_since(self, bank: int, moment: datetime) -> None:
        self._connection.execute(audits.delete().where(audits.c.bank == bank, audits.c.at >= moment))


class Inspected:
    """What has happened to memories, beyond what their own records say."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def recalls(self, bank: int, among: Iterable[int] | None = None) -> dict[int, int]:
        wanted = memories.c.bank == bank if among is None else sql.among(memories.c.key, list(among))
        query = sa.select(memories.c.key, memories.c.recalls).where(wanted)
        return {key: count for key, count in self._connection.execute(query)}  # noqa: C416

    def vouched(self, bank: int, among: Iterable[int] | None = None) -> set[int]:
        """The memories that a person wrote, edited, restored or approved: all, or those `among` these keys."""
        changed = self._changed_by(_VOUCHING).where(actions.c.bank == bank)
        approved = sa.select(review_items.c.memory).where(
            review_items.c.bank == bank, review_items.c.answer.in_(("approve", "restore"))
        )
        if among is not None:
            keys = list(among)
            changed = changed.where(sql.among(changes.c.memory, keys))
            approved = approved.where(sql.among(review_items.c.memory, keys))
        return {*self._connection.scalars(changed), *self._connection.scalars(approved)}

    def kept_in_review(self, bank: int) -> set[int]:
        """The memories that a person was asked about, or spared in a cleaning, and chose to keep."""
        kept = review_items.c.question == "noise", review_items.c.answer == "dismiss"
        return set(self._connection.scalars(sa.select(review_items.c.memory).where(review_items.c.bank == bank, *kept)))

    def settled(self, keys: Iterable[int]) -> set[int]:
        """Of these memories, the ones that a cleaning or a review retired, and the ones that took their places."""
        among = list(keys)
        if not among:
            return set()
        retired = self._changed_by(_CLEANING).join(memories, memories.c.key == changes.c.memory)
        retired = retired.where(memories.c.state != "valid")
        heir = memories.alias()
        replacing = retired.where(memories.c.superseded_by == heir.c.id, memories.c.bank == heir.c.bank).exists()
        return {
            *self._connection.scalars(retired.where(sql.among(changes.c.memory, among))),
            *self._connection.scalars(sa.select(heir.c.key).where(sql.among(heir.c.key, among), replacing)),
        }

    def _changed_by(self, names: tuple[str, ...]) -> sa.Select[Any]:
        return sa.select(changes.c.memory).join(actions).where(actions.c.name.in_(names), actions.c.undone_at.is_(None))
