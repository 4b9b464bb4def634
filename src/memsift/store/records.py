"""What every table's queries share: converting rows to and from records, paging and filtering."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar

import sqlalchemy as sa

from memsift.domain.bank import Audience
from memsift.domain.selection import Page, Paging, Window
from memsift.domain.tags import matching
from memsift.store import sql

Record = TypeVar("Record")
Condition = sa.ColumnElement[bool]


@cache
def _names(record: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record))


@cache
def _select(table: sa.Table, record: type) -> sa.Select[Any]:
    return sa.select(*(table.c[name] for name in _names(record)))


@cache
def _select_by_keys(table: sa.Table, record: type) -> sa.Select[Any]:
    wanted = sql.among(table.c.key, "keys")
    return _select(table, record).where(wanted).order_by(table.c.key)


@cache
def _select_where(table: sa.Table, record: type, *names: str) -> sa.Select[Any]:
    return _select(table, record).where(*(table.c[name] == sa.bindparam(name) for name in names))


@cache
def _insert(table: sa.Table) -> sa.Insert:
    return table.insert()


@cache
def _update(table: sa.Table) -> sa.Update:
    return table.update().where(table.c.key == sa.bindparam("row_key"))


class Records(Generic[Record]):
    table: ClassVar[sa.Table]
    record: ClassVar[type]

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def add(self, record: Record, **more: Any) -> Record:
        """Store a record, with values for columns that it lacks, and return it with its key."""
        inserted: Any = self._connection.execute(_insert(self.table), self._row(record) | more).inserted_primary_key
        return replace(record, key=inserted.key)  # type: ignore[type-var]

    def add_all(self, records: Sequence[Record]) -> None:
        if records:
            self._connection.execute(_insert(self.table), [self._row(record) for record in records])

    def get(self, key: int | None) -> Record | None:
        return None if key is None else self._one(key=key)

    def by_key(self, keys: Iterable[int | None]) -> dict[int, Record]:
        found: list[Any] = self._read(_select_by_keys(self.table, self.record), keys=list(keys))
        return {record.key: record for record in found}

    def update(self, key: int, /, **values: Any) -> None:
        self._connection.execute(_update(self.table), {"row_key": key, **values})

    def delete(self, keys: Iterable[int]) -> int:
        return self._delete(self._among("key", keys))

    def _row(self, record: Record) -> dict[str, Any]:
        return {name: getattr(record, name) for name in _names(self.record) if name != "key"}

    def _among(self, column: str, values: Iterable[Any]) -> Condition:
        return sql.among(self.table.c[column], list(values))

    def _select(self, *conditions: Condition) -> sa.Select[Any]:
        every = _select(self.table, self.record)
        return every.where(*conditions) if conditions else every

    def _read(self, query: sa.Select[Any], **parameters: Any) -> list[Record]:
        names, rows = _names(self.record), self._connection.execute(query, parameters).all()
        return [self.record(**dict(zip(names, row, strict=False))) for row in rows]

    def _all(self, *conditions: Condition) -> list[Record]:
        return self._read(self._select(*conditions).order_by(self.table.c.key))

    def _one(self, **equal: Any) -> Record | None:
        """The record with these values. The statement is cached, since building it costs more than running it."""
        return next(iter(self._read(_select_where(self.table, self.record, *equal), **equal)), None)

    def _first(self, *conditions: Condition) -> Record | None:
        return next(iter(self._read(self._select(*conditions))), None)

    def _newest(self, *conditions: Condition) -> Record | None:
        return next(iter(self._read(self._select(*conditions).order_by(self.table.c.key.desc()).limit(1))), None)

    def _count(self, *conditions: Condition) -> int:
        return self._connection.scalar(sa.select(sa.func.count()).select_from(self.table).where(*conditions)) or 0

    def _count_by(self, value: sa.ColumnElement[Any], *conditions: Condition) -> dict[Any, int]:
        query = sa.select(value, sa.func.count()).select_from(self.table).where(*conditions).group_by(value)
        return {name: count for name, count in self._connection.execute(query)}  # noqa: C416

    def _page(self, conditions: Sequence[Condition], order: Sequence[Any], paging: Paging) -> Page[Record]:
        query = self._select(*conditions).order_by(*order).limit(paging.limit).offset(paging.offset)
        return Page(self._read(query), self._count(*conditions))

    def _update_where(self, *conditions: Condition, **values: Any) -> int:
        return self._connection.execute(self.table.update().where(*conditions).values(values)).rowcount

    def _delete(self, *conditions: Condition) -> int:
        return self._connection.execute(self.table.delete().where(*conditions)).rowcount

    def _within(self, window: Window | None) -> list[Condition]:
        if window is None:
            return []
        time = self.table.c[window.field]
        bounds = [time >= window.start] if window.start else []
        return [time.is_not(None), *bounds, *([time < window.end] if window.end else [])]


@dataclass(frozen=True, slots=True)
class _TaggedRows:
    table: sa.Table

    def everything(self) -> Condition:
        return sa.true()

    def has_tag(self, tag: str) -> Condition:
        return sa.exists().where(sql.elements(self.table.c.tags).c.value == tag)

    def has_tag_count(self, count: int) -> Condition:
        return sa.func.json_array_length(self.table.c.tags) == count

    def has_label(self, label: str, value: str | None) -> Condition:
        if label not in self.table.c:
            return sa.true() if value is None else sa.false()
        return self.table.c[label].is_not_distinct_from(value)


def visible(table: sa.Table, audience: Audience) -> Condition:
    """The SQL condition for the rows that a reader's tags and owners allow."""
    tagged: Condition = matching(audience.tags, _TaggedRows(table))
    return tagged if audience.owners is None else tagged & table.c.owner.in_(audience.owners)
