"""A bank's entities are read from its memories and have no table, so there is no second copy of a name to erase."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from memsift.domain.bank import EVERYONE, Audience, Bank
from memsift.domain.memory import FACT_TYPES
from memsift.store.mentions import MENTION, Mentions, Names
from memsift.store.records import visible
from memsift.store.tables import memories, microseconds

MOST_BANKS = 4
_NEVER = np.iinfo(np.int64).max


class Entities:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def memories_seen_by(self, bank: int, audience: Audience) -> list[int]:
        query = sa.select(memories.c.key).where(memories.c.bank == bank, visible(memories, audience))
        return list(self._connection.scalars(query))

    def written_since(self, bank: int, revision: int) -> Iterator[tuple[int, list[str], int, int]]:
        """Each memory's key, names, time said and expiry. One that is not a valid fact names nothing."""
        said_at = sa.func.coalesce(memories.c.said_at, memories.c.true_from)
        times = (sa.type_coerce(time, sa.BigInteger) for time in (said_at, memories.c.expires_at))
        counts = (memories.c.state == "valid") & memories.c.type.in_(FACT_TYPES)
        query = sa.select(memories.c.key, memories.c.entities, counts, *times)
        query = query.where(memories.c.bank == bank, memories.c.revision > revision)
        for key, names, counted, said, expiry in self._connection.execute(query.execution_options(yield_per=5000)):
            yield key, names if counted else [], said, _NEVER if expiry is None else expiry


class EntityIndex:
    def __init__(self, bank: Bank) -> None:
        self.generation = bank.generation
        self._lock = threading.Lock()
        self._revision = 0
        self._rows, self._names = np.empty(0, MENTION), Names()
        self._snapshot: Mentions | None = None
        self._next_expiry = 0

    def mentions(self, queries: Entities, bank: Bank, now: datetime) -> Mentions:
        """At least as new as the transaction."""
        with self._lock:
            if bank.revision > self._revision:
                self._catch_up(queries, bank)
            if self._snapshot is None or microseconds(now) >= self._next_expiry:
                current = self._rows[self._rows["expires_at"] > microseconds(now)]
                self._snapshot = Mentions(current, self._names)
                self._next_expiry = current["expires_at"].min(initial=_NEVER)
            return self._snapshot

    def _catch_up(self, queries: Entities, bank: Bank) -> None:
        changed: list[int] = []

        def written() -> Iterator[tuple[int, ...]]:
            for key, names, *times in queries.written_since(bank.key, self._revision):
                changed.append(key)
                yield from ((key, number, *times) for number in dict.fromkeys(map(self._names.number, names)))

        added = np.fromiter(written(), MENTION)
        kept = ~np.isin(self._rows["memory"], changed)
        if kept.any() and bank.removed_at_revision > self._revision:
            kept &= np.isin(self._rows["memory"], queries.memories_seen_by(bank.key, EVERYONE))
        self._rows, self._revision, self._snapshot = np.concatenate([self._rows[kept], added]), bank.revision, None


class EntityIndexes:
    """Those of the banks whose entities were asked for last."""

    def __init__(self) -> None:
        self._indexes: OrderedDict[int, EntityIndex] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, bank: Bank) -> EntityIndex:
        with self._lock:
            index = self._indexes.get(bank.key)
            if index is None or index.generation != bank.generation:
                index = self._indexes[bank.key] = EntityIndex(bank)
            self._indexes.move_to_end(bank.key)
            if len(self._indexes) > MOST_BANKS:
                self._indexes.popitem(last=False)
            return index

    def forget(self, bank: int | None = None) -> None:
        with self._lock:
            for key in [key for key in self._indexes if bank in (None, key)]:
                del self._indexes[key]
