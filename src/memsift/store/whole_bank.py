"""Work on every table at once, led by the schema, so that no table can be forgotten."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from memsift.store import tables

# Settings live in the bank's own row, and a copy has no work in hand.
_COPIED = [table for table in tables.schema.sorted_tables if table not in (tables.banks, tables.jobs)]


@dataclass(frozen=True, slots=True)
class Cell:
    """A value that holds users' text: a string, or JSON with strings in it."""

    table: str
    key: int
    column: str
    holds: Literal["prose", "names"]
    value: Any
    document: int | None
    memory: int | None
    """The document and the memory that its row belongs to, if any."""


class WholeBank:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def cells(self, bank: int) -> Iterator[Cell]:
        for table in tables.schema.sorted_tables:
            if columns := [column for column in table.c if "holds" in column.info]:
                document = table.c.key if table is tables.documents else table.c.get("document", sa.null())
                memory = table.c.key if table is tables.memories else table.c.get("memory", sa.null())
                query = sa.select(table.c.key, document, memory, *columns)
                for key, *values in self._connection.execute(query.where(table.c.get("bank", table.c.key) == bank)):
                    for column, value in zip(columns, values[2:], strict=True):
                        if value:
                            yield Cell(table.name, key, column.name, column.info["holds"], value, *values[:2])

    def overwrite(self, cell: Cell, value: Any) -> None:
        table = tables.schema.tables[cell.table]
        self._connection.execute(table.update().where(table.c.key == cell.key).values({cell.column: value}))

    def copy(self, source: int, target: int) -> None:
        """Fill an empty bank with another's rows. Keys are new, and ids stay."""
        keys: dict[sa.Table, dict[int, int]] = {tables.banks: {source: target}, tables.jobs: {}}
        for table in _COPIED:
            links = {link.parent.name: keys[link.column.table] for link in table.foreign_keys}
            insert = table.insert().returning(table.c.key, sort_by_parameter_order=True)
            found = self._connection.execute(table.select().where(table.c.bank == source).order_by(table.c.key))
            keys[table] = {}
            for batch in found.mappings().partitions(500):
                rows = [{**row, **{name: moved.get(row[name]) for name, moved in links.items()}} for row in batch]
                old = [row.pop("key") for row in rows]
                keys[table].update(zip(old, self._connection.scalars(insert, rows), strict=True))
