"""Queries on memories. Every write moves the bank's revision, which is how indexes learn of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import sqlalchemy as sa

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.errors import InvalidError, NotFoundError
from memsift.domain.memory import FACT_TYPES, SHORTEST_PREFIX, Memory, entity_id, id_range
from memsift.domain.selection import ALL, MemoryFilter, Page, Paging
from memsift.models.registry import Vector
from memsift.store import sql
from memsift.store.mental_models import MentalModels
from memsift.store.records import Condition, Records, visible
from memsift.store.tables import banks, changes, evidence, memories, passages
from memsift.store.terms import terms_of
from memsift.text.normalize import fold

FLOAT = np.dtype("<f4")
_LONGEST_CHAIN = 1000
_MOST_CANDIDATES = 10
_SEARCHED = {"text", "context", "entities", "speaker"}
_REVISION = sa.select(banks.c.revision).where(banks.c.key == sa.bindparam("bank"))
_NEXT_REVISION = banks.update().where(banks.c.key == sa.bindparam("bank")).values(revision=banks.c.revision + 1)


def search_columns(memory: Memory) -> dict[str, Any]:
    return {"folded": f"{fold(memory.text)}\n{fold(memory.context)}", "terms": terms_of(memory)}


def vector_columns(vector: Vector | None) -> dict[str, Any]:
    return {"encoder": vector and vector.encoder, "vector": vector and vector.values.astype(FLOAT).tobytes()}


def stored_vector(encoder: str | None, values: bytes) -> Vector | None:
    return Vector(encoder, np.frombuffer(values, FLOAT)) if encoder else None


class Memories(Records[Memory]):
    table, record = memories, Memory

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._revisions: dict[int, int] = {}

    def find(self, bank: int, memory_id: str | None, audience: Audience = EVERYONE) -> Memory | None:
        """By its id, or by a prefix of it. Raises if several that the audience may see begin so."""
        bounds = id_range(memory_id or "")
        is_named = memories.c.id.between(*bounds) if bounds else memories.c.id == memory_id
        conditions = (memories.c.bank == bank, is_named, visible(memories, audience))
        found = self._read(self._select(*conditions).order_by(memories.c.id).limit(_MOST_CANDIDATES))
        if len(found) > 1:
            count, ids = self._count(*conditions), ", ".join(each.id for each in found)
            raise InvalidError(f"memory_id: {count} memories begin so; give more of one: {ids}")
        return next(iter(found), None)

    def named(self, bank: int, memory_id: str, audience: Audience = EVERYONE) -> Memory:
        if memory := self.find(bank, memory_id, audience):
            return memory
        if id_range(memory_id) is None:
            raise InvalidError(f"memory_id: expected an id, or at least its first {SHORTEST_PREFIX} characters")
        raise NotFoundError("Memory", memory_id)

    def by_id(self, bank: int, ids: Iterable[str | None], audience: Audience = EVERYONE) -> dict[str, Memory]:
        wanted = (memories.c.bank == bank, self._among("id", filter(None, ids)), visible(memories, audience))
        return {found.id: found for found in self._read(self._select(*wanted))}

    def last_of_chain(self, memory: Memory, audience: Audience = EVERYONE) -> Memory | None:
        """What finally replaced a memory, which is itself if nothing did."""
        found: Memory | None = memory
        for _ in range(_LONGEST_CHAIN):
            if found is None or found.state != "superseded":
                return found
            found = self.find(found.bank, found.superseded_by, audience)
        return None

    def seen_by(self, audience: Audience, keys: Iterable[int]) -> dict[int, Memory]:
        return {found.key: found for found in self._all(self._among("key", keys), visible(memories, audience))}

    def replaced_by(self, memory: Memory) -> list[Memory]:
        found = self._all(memories.c.superseded_by == memory.id)
        return [earlier for earlier in found if earlier.bank == memory.bank]  # A clone has the same ids.

    def observation_of(self, episode: int) -> Memory | None:
        return self._first(memories.c.episode == episode, memories.c.type == "observation")

    def page(self, bank: int, wanted: MemoryFilter, now: datetime, paging: Paging = ALL) -> Page[Memory]:
        time = memories.c[wanted.window.field if wanted.window else "said_at"]
        return self._page(self._matching(bank, wanted, now), [time.desc().nulls_last(), memories.c.key.desc()], paging)

    def changed_by(self, action: int, paging: Paging) -> Page[Memory]:
        changed = sa.select(changes.c.memory).where(changes.c.action == action)
        return self._page([memories.c.key.in_(changed)], [memories.c.key], paging)

    def count_by(self, column: str, bank: int, wanted: MemoryFilter, now: datetime) -> dict[Any, int]:
        value = self._state(now) if column == "state" else memories.c[column]
        return self._count_by(value, *self._matching(bank, wanted, now))

    def count_in_stage(self, bank: int, stage: str) -> int:
        return self._count(memories.c.bank == bank, memories.c.stage == stage, memories.c.state == "valid")

    def count_tags(self, bank: int, wanted: MemoryFilter, now: datetime) -> dict[str, int]:
        return self._count_by(sql.elements(memories.c.tags).c.value, *self._matching(bank, wanted, now))

    def times(self, column: str, bank: int, wanted: MemoryFilter, now: datetime) -> list[tuple[datetime, str]]:
        query = sa.select(memories.c[column], memories.c.type).where(*self._matching(bank, wanted, now))
        return [(time, kind) for time, kind in self._connection.execute(query)]

    def expired_before(self, bank: int, moment: datetime) -> list[Memory]:
        return self._all(memories.c.bank == bank, memories.c.state == "valid", memories.c.expires_at < moment)

    def vectors(self, keys: Iterable[int]) -> dict[int, Vector | None]:
        query = sa.select(memories.c.key, memories.c.encoder, memories.c.vector).where(self._among("key", keys))
        return {key: stored_vector(encoder, values) for key, encoder, values in self._connection.execute(query)}

    def without_vector(self, encoder: str, limit: int) -> list[Memory]:
        """Those with no vector come first, the newest of them ahead; then those that another encoder made."""
        newest = self._select(memories.c.encoder.is_(None)).order_by(memories.c.key.desc())
        return self._read(newest.limit(limit)) or self._read(
            self._select(sql.differs(memories.c.encoder, encoder)).limit(limit)
        )

    def count_without_vector(self, encoder: str) -> int:
        return self._count(memories.c.encoder.is_(None) | sql.differs(memories.c.encoder, encoder))

    def recalls(self, key: int) -> int:
        return self._connection.scalar(sa.select(memories.c.recalls).where(memories.c.key == key)) or 0

    def keys(self, bank: int) -> list[int]:
        return list(self._connection.scalars(sa.select(memories.c.key).where(memories.c.bank == bank)))

    def versions(self, bank: int) -> dict[str, tuple[str, str]]:
        """The text and stored state of each fact, by its id, the newest first."""
        query = sa.select(memories.c.id, memories.c.text, memories.c.state).order_by(memories.c.key.desc())
        rows = self._connection.execute(query.where(memories.c.bank == bank, memories.c.type.in_(FACT_TYPES)))
        return {memory_id: (text, state) for memory_id, text, state in rows}

    def written_since(self, bank: int, revision: int, columns: Sequence[str]) -> Iterator[Sequence[sa.Row[Any]]]:
        """Rows in batches, with times as plain numbers."""
        raw = [sql.raw(memories.c[name]) for name in columns]
        query = sa.select(*raw).where(memories.c.bank == bank, memories.c.revision > revision)
        # PostgreSQL would otherwise send a whole bank at once. Catching up is not worth a cursor's round trips.
        ordered = query.order_by(memories.c.revision, memories.c.key).execution_options(stream_results=not revision)
        return self._connection.execute(ordered).partitions(5000)

    def add(self, record: Memory, **more: Any) -> Memory:
        derived = search_columns(record) | vector_columns(more.get("vector"))
        return super().add(record, revision=self._revision(record.bank), recalls=0, **derived)

    def save(self, before: Memory, after: Memory, vector: Vector | None = None) -> None:
        names = [field.name for field in fields(Memory) if getattr(before, field.name) != getattr(after, field.name)]
        values = {name: getattr(after, name) for name in names}
        if _SEARCHED & values.keys():
            values |= search_columns(after)
        if vector or "text" in values:
            values |= vector_columns(vector)
        self.update(after.key, revision=self._revision(after.bank), **values)
        if "expires_at" in names:
            MentalModels(self._connection).follow_expiry(memories.c.key == after.key)

    def shift_expiry(self, bank: int, stage: str, by: timedelta) -> None:
        later = sa.type_coerce(memories.c.expires_at, sa.BigInteger) + by // timedelta(microseconds=1)
        of_stage = (memories.c.bank == bank, memories.c.stage == stage)
        self._update_where(*of_stage, expires_at=later, revision=self._revision(bank))
        MentalModels(self._connection).follow_expiry(*of_stage)

    def banks_of(self, keys: Iterable[int]) -> dict[int, int]:
        rows = self._connection.execute(sa.select(memories.c.key, memories.c.bank).where(self._among("key", keys)))
        return {key: bank for key, bank in rows}  # noqa: C416

    def add_recalls(self, counts: Mapping[int, int]) -> None:
        """A statement for each count, not for each memory: the bank's other writers wait meanwhile."""
        for count in set(counts.values()):
            keys = [key for key in counts if counts[key] == count]
            self._update_where(self._among("key", keys), recalls=memories.c.recalls + count)

    def remove(self, bank: int, keys: Iterable[int]) -> int:
        noted = banks.update().where(banks.c.key == bank).values(removed_at_revision=self._revision(bank))
        self._connection.execute(noted)
        return self.delete(keys)

    def _revision(self, bank: int) -> int:
        if bank not in self._revisions:
            self._connection.execute(_NEXT_REVISION, {"bank": bank})
            self._revisions[bank] = self._connection.execute(_REVISION, {"bank": bank}).scalar_one()
        return self._revisions[bank]

    def _state(self, now: datetime) -> sa.ColumnElement[str]:
        expired = (memories.c.state == "valid") & (memories.c.expires_at <= now)
        return sa.case((expired, "expired"), else_=memories.c.state)

    def _matching(self, bank: int, wanted: MemoryFilter, now: datetime) -> list[Condition]:
        conditions = [memories.c.bank == bank, self._state(now).in_(wanted.states), visible(memories, wanted.audience)]
        if wanted.types is not None:
            conditions.append(memories.c.type.in_(wanted.types))
        if wanted.words:
            conditions.append(sql.holds(memories.c.folded, fold(wanted.words)))
        if wanted.document_id is not None:
            conditions.append(self._supported_by(bank, wanted.document_id))
        if wanted.passage:
            conditions.append(self._supported_by(bank, wanted.passage[0], passages.c.position == wanted.passage[1]))
        if wanted.entity_id:
            conditions.append(self._among("key", self._naming(bank, wanted.entity_id)))
        if wanted.never_recalled:
            conditions.append(memories.c.recalls == 0)
        if wanted.keys is not None:
            conditions.append(self._among("key", wanted.keys))
        return [*conditions, *self._within(wanted.window)]

    def _naming(self, bank: int, entity: str) -> tuple[int, ...]:
        """The keys of the memories that name the entity with this id."""
        rows = self._connection.execute(sa.select(memories.c.key, memories.c.entities).where(memories.c.bank == bank))
        return tuple(key for key, names in rows if entity in map(entity_id, names))

    def _supported_by(self, bank: int, document_id: str, *conditions: Condition) -> Condition:
        in_document = (passages.c.bank == bank, passages.c.document_id == document_id)
        return memories.c.key.in_(sa.select(evidence.c.memory).join(passages).where(*in_document, *conditions))
