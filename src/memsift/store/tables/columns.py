"""What tables are declared with."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column, Integer, Text

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // _MICROSECOND


class Instant(sa.TypeDecorator[datetime]):
    """Microseconds since 1970: the same on every store, and ready for an array."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * _MICROSECOND


Counter = sa.BigInteger().with_variant(Integer, "sqlite")
"""64 bits on both stores. SQLite numbers rows only in a column that is declared as a plain integer."""
JSON = sa.JSON(none_as_null=True)
schema = sa.MetaData()


def required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def prose(name: str, kind: Any = Text, *, nullable: bool = False) -> Column[Any]:
    """A column of users' sentences. Erasure sweeps these and the `names` columns; no other may hold users' text."""
    return Column(name, kind, nullable=nullable, info={"holds": "prose"})


def names(name: str, kind: Any = Text, *, nullable: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=nullable, info={"holds": "names"})


def part_of(name: str, target: str) -> Column[int]:
    return Column(name, Counter, sa.ForeignKey(f"{target}.key", ondelete="CASCADE"), nullable=False, index=True)


def link(name: str, target: str, on_delete: str = "SET NULL") -> Column[int]:
    return Column(name, Counter, sa.ForeignKey(f"{target}.key", ondelete=on_delete), index=True)


def table(name: str, *columns: Any, of_bank: bool = True, carried: bool = True) -> sa.Table:
    """Rows `of_bank` go when their bank does. Those that are `carried` are part of its clones and archives."""
    owner = [part_of("bank", "banks")] if of_bank else []
    # Keys are never reused, since indexes in memory outlive the rows that they name.
    key = Column("key", Counter, primary_key=True)
    info = {"carried": carried and of_bank}
    return sa.Table(name, schema, key, *owner, *columns, sqlite_autoincrement=True, info=info)
