"""The memories that a person has thrown out or asked for, from which a bank learns."""

from typing import Any

import sqlalchemy as sa

from memsift.domain.history import Feedback
from memsift.domain.memory import WRONG_IN_REVIEW
from memsift.store.tables import actions, changes, memories, passages, review_items, rulings

LATEST = 300


class FeedbackQueries:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def of(self, bank: int) -> list[Feedback]:
        """The latest first."""
        rows: Any = self._connection.execute(_FEEDBACK, {"bank": bank})
        return [Feedback(*row) for row in rows]


def _query() -> sa.Select[Any]:
    bank, standing = sa.bindparam("bank", type_=sa.BigInteger), actions.c.undone_at.is_(None)

    def answered(question: str, answer: str) -> sa.Select[Any]:
        asked = review_items.c.question == question, review_items.c.answer == answer
        return sa.select(review_items.c.memory).where(review_items.c.bank == bank, *asked)

    ruled_out = sa.select(rulings.c.memory).where(
        rulings.c.bank == bank, rulings.c.verdict == "invalidated", rulings.c.lifted_by.is_(None)
    )
    brought_back = (
        sa.select(changes.c.memory)
        .join(actions)
        .where(actions.c.bank == bank, standing, actions.c.name.in_(("promote", "restore", "bulk_restore")))
    )
    dropped = sa.select(sa.func.coalesce(actions.c.memory_id, "")).where(
        actions.c.bank == bank, standing, actions.c.name == "unlearn"
    )
    is_standing = memories.c.state != "invalidated"
    is_wanted = is_standing & memories.c.key.in_(sa.union(brought_back, answered("noise", "dismiss")))
    is_rejected = (
        (memories.c.state == "invalidated")
        & memories.c.key.in_(sa.union(ruled_out, answered("noise", "retire")))
        & memories.c.reason.is_distinct_from(WRONG_IN_REVIEW)
    )
    said = sa.union(brought_back, ruled_out, answered("noise", "dismiss"), answered("noise", "retire"))
    columns = (memories.c[name] for name in ("id", "text", "owner", "tags"))
    return (
        sa.select(*columns, is_standing, passages.c.role == "text")
        .join(passages, passages.c.key == memories.c.passage)
        .where(memories.c.key.in_(said), is_wanted | is_rejected, memories.c.id.not_in(dropped))
        .order_by(memories.c.updated_at.desc(), memories.c.key.desc())
        .limit(LATEST)
    )


_FEEDBACK = _query()
