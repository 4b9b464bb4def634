"""Queries on passages."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any

import sqlalchemy as sa

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.selection import ALL, Page, Paging
from memsift.domain.source import SPEAKING, Passage
from memsift.store import sql
from memsift.store.audience import visible
from memsift.store.records import Condition, Records
from memsift.store.tables import parts, passages
from memsift.text.normalize import fold

_CURRENT = passages.c.position.is_not(None)
_SPOKEN = sa.and_(passages.c.role.in_(SPEAKING), ~passages.c.as_is)


class Passages(Records[Passage]):
    table, record = passages, Passage

    def page(self, document: int, audience: Audience = EVERYONE, paging: Paging = ALL) -> Page[Passage]:
        conditions = [passages.c.document == document, _CURRENT, *self._visible(audience)]
        return self._page(conditions, [passages.c.position], paging)

    def between(self, document: int, first: int, last: int, audience: Audience = EVERYONE) -> list[Passage]:
        inside = passages.c.position.between(first, last)
        query = self._select(passages.c.document == document, inside, *self._visible(audience))
        return self._read(query.order_by(passages.c.position))

    def of_part(self, part: int, last: int | None = None) -> list[Passage]:
        return self._all(passages.c.part == part, _CURRENT if last is None else passages.c.position <= last)

    def spoken_around(self, document: int, first: int, last: int, before: int, after: int) -> list[Passage]:
        """The turns from `first` to `last`, so many on each side, and the user's first. Some may come twice."""
        turns, place = self._select(passages.c.document == document, _SPOKEN), passages.c.position
        return [
            *self._read(turns.where(passages.c.role == "user", place < first).order_by(place).limit(1)),
            *self._read(turns.where(place < first).order_by(place.desc()).limit(before)),
            *self._read(turns.where(place.between(first, last))),
            *self._read(turns.where(place > last).order_by(place).limit(after)),
        ]

    def last(self, document: int, count: int) -> list[Passage]:
        query = self._select(passages.c.document == document, _CURRENT).order_by(passages.c.position.desc())
        return self._read(query.limit(count))[::-1]

    def seen_by(self, audience: Audience, keys: Iterable[int | None]) -> dict[int, Passage]:
        return {found.key: found for found in self._all(self._among("key", keys), _CURRENT, *self._visible(audience))}

    def with_digests(self, document: int, digests: Iterable[str]) -> list[Passage]:
        return self._all(passages.c.document == document, self._among("digest", digests), _CURRENT)

    def waiting(self, job: int, limit: int) -> list[Passage]:
        """A job's next passages. The withdrawn come last, so that what a new version repeats keeps its memory."""
        query = self._select(passages.c.job == job).order_by(passages.c.key)
        return self._read(query.where(_CURRENT).limit(limit)) or self._read(query.limit(limit))

    def waiting_notes(self, job: int, limit: int) -> list[Passage]:
        """A job's next passages that are no turns of a conversation."""
        return self._read(self._select(passages.c.job == job, _CURRENT, ~_SPOKEN).order_by(passages.c.key).limit(limit))

    def has_waiting_turns(self, job: int) -> bool:
        return self._newest(passages.c.job == job, _CURRENT, _SPOKEN) is not None

    def count_waiting(self, job: int) -> int:
        return self._count(passages.c.job == job)

    def abandon(self, job: int, why: str) -> None:
        self._update_where(passages.c.job == job, left_out=why)

    def withdrawn(self, documents: Iterable[int]) -> list[Passage]:
        return self._all(self._among("document", documents), passages.c.position.is_(None))

    def of_episode(self, episode: int, audience: Audience = EVERYONE) -> list[Passage]:
        return self._all(passages.c.episode == episode, _CURRENT, *self._visible(audience))

    def count_holding(self, bank: int, words: Sequence[str]) -> tuple[int, list[int]]:
        """How many passages there are, and how many hold each of the folded words."""
        counts = [sa.func.count().filter(sql.holds(passages.c.folded, word)) for word in words]
        total, *each = self._connection.execute(
            sa.select(sa.func.count(), *counts).where(passages.c.bank == bank)
        ).one()
        return total, each

    def holding(
        self, bank: int, weights: dict[str, float], least: float, audience: Audience, document: int | None, limit: int
    ) -> list[Passage]:
        """The passages whose folded words weigh at least `least`: the heaviest first, then the newest."""
        weight = reduce(add, (sa.case((sql.holds(passages.c.folded, w), n), else_=0.0) for w, n in weights.items()))
        place = passages.c.bank == bank if document is None else passages.c.document == document
        query = self._select(place, _CURRENT, weight >= least, *self._visible(audience))
        newest = sa.func.coalesce(passages.c.said_at, passages.c.recorded_at).desc()
        return self._read(query.order_by(weight.desc(), newest, passages.c.key.desc()).limit(limit))

    def update(self, key: int, /, **values: Any) -> None:
        super().update(key, **values, **({"folded": fold(values["text"])} if "text" in values else {}))

    def _row(self, record: Passage) -> dict[str, Any]:
        return super()._row(record) | {"folded": fold(record.text)}

    def _visible(self, audience: Audience) -> list[Condition]:
        if audience == EVERYONE:
            return []
        return [sa.exists().where(parts.c.key == passages.c.part, visible(parts, audience))]
