"""Building, updating and querying the search tables of large banks. One process at a time writes to them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from memsift.domain.bank import Bank
from memsift.store.large.entries import COLUMNS, RECORD, IndexRow, SearchTable, basis_of, entry_of, vector_text
from memsift.store.memories import FLOAT, Memories
from memsift.store.tables import memories

_WIDEST_VECTOR = 4000  # That pgvector can index.
_MOST_BUILD_MEMORY = 1 << 30
_LONGEST_BACKLOG = 5000
"""With more memories than this waiting for their entries, a bank is searched in memory until they have them."""
_PLANNING = """
    SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 100;
    SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0
"""
_REGISTER = """
    CREATE TABLE search_tables (
        key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, bank bigint NOT NULL UNIQUE, basis text NOT NULL,
        encoder text NOT NULL, revision bigint NOT NULL, size bigint NOT NULL, length bigint NOT NULL
    )
"""
# Each row stays whole in its page, so that reading thousands takes no second look-up for any.
_TABLES = """
    CREATE TABLE {table.entries} (
        key bigint PRIMARY KEY, true_from bigint, true_until bigint, expires_at bigint,
        record bytea, terms bytea, labels tsvector, vector halfvec({width})
    ) WITH (toast_tuple_target = 8160);
    ALTER TABLE {table.entries} ALTER labels SET STATISTICS 0, ALTER terms SET STATISTICS 0;
    CREATE TABLE {table.counts} (label text COLLATE "C" PRIMARY KEY, count bigint NOT NULL);
    ALTER TABLE {table.counts} ALTER label SET STATISTICS 0
"""
# A parallel build needs more shared memory than a container has by default.
_INDEXES = """
    SET LOCAL maintenance_work_mem = '{kilobytes}kB';
    SET LOCAL max_parallel_maintenance_workers = 0;
    CREATE INDEX ON {table.entries} (true_from, key);
    CREATE INDEX ON {table.entries} USING gin (labels) WITH (fastupdate = off);
    CREATE INDEX ON {table.entries} USING hnsw (vector halfvec_ip_ops);
    ANALYZE {table.entries}, {table.counts}
"""


def create_register(connection: sa.Connection) -> None:
    if not sa.inspect(connection).has_table("search_tables"):
        connection.exec_driver_sql(_REGISTER)


class Backlog(NamedTuple):
    """What has changed in a bank since its table caught up."""

    entries: list[IndexRow]
    has_removals: bool


class SearchTables:
    """No writer waits for any of this. A row that changes meanwhile has a later revision, and is read again."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def all(self) -> list[SearchTable]:
        return [SearchTable(*row) for row in self._connection.exec_driver_sql("SELECT * FROM search_tables")]

    def usable(self, bank: Bank, least: int) -> SearchTable | None:
        """The bank's table, if it has at least `least` entries and is neither void nor too far behind."""
        if self._connection.dialect.name != "postgresql":
            return None
        wanted = "SELECT * FROM search_tables WHERE bank = %s AND size >= %s"
        row = self._connection.exec_driver_sql(wanted, (bank.key, least)).first()
        if row is None or (table := SearchTable(*row)).basis != basis_of(bank):
            return None
        waiting = sa.select(memories.c.key).where(memories.c.bank == bank.key, memories.c.revision > table.revision)
        if bank.revision > table.revision and self._connection.scalar(waiting.offset(_LONGEST_BACKLOG).limit(1)):
            return None
        return table

    def prepare(self, table: SearchTable, bank: Bank) -> Backlog:
        """Set the planner up for searching in this transaction, and return what the table lacks."""
        written = self._written(table, bank) if bank.revision > table.revision else []
        backlog = Backlog([entry for batch in written for entry in batch], bank.removed_at_revision > table.revision)
        self._connection.exec_driver_sql(_PLANNING)
        return backlog

    def query(self, statement: str, **values: object) -> list[Any]:
        """Run a statement on the driver itself, which can fetch bytes in binary."""
        driver: Any = self._connection.connection.driver_connection
        return list(driver.execute(statement, values, binary=True, prepare=False))

    def is_large(self, bank: Bank, least: int) -> bool:
        last = sa.select(memories.c.bank).where(memories.c.bank == bank.key).offset(least - 1).limit(1)
        return self._connection.scalar(last) is not None

    def build(self, bank: Bank, encoder: str) -> SearchTable | None:
        """None while the bank has no vector that could be indexed."""
        ours = (memories.c.bank == bank.key, memories.c.encoder == encoder)
        width = (
            len(self._connection.scalar(sa.select(memories.c.vector).where(*ours).limit(1)) or b"") // FLOAT.itemsize
        )
        if not 0 < width <= _WIDEST_VECTOR:
            return None
        added = "INSERT INTO search_tables VALUES (DEFAULT, %s, %s, %s, 0, 0, 0) RETURNING *"
        table = SearchTable(*self._connection.exec_driver_sql(added, (bank.key, basis_of(bank), encoder)).one())
        self._connection.exec_driver_sql(_TABLES.format(table=table, width=width))
        size = sum(self._add(table, entries) for entries in self._written(table, bank))
        graph = min(max(size * (2 * width + 1000), 64 << 20), _MOST_BUILD_MEMORY)
        self._connection.exec_driver_sql(_INDEXES.format(table=table, kilobytes=graph >> 10))
        self._reach(table, bank)
        return table

    def catch_up(self, table: SearchTable, bank: Bank) -> None:
        if bank.removed_at_revision > table.revision:
            self._remove(table, "NOT EXISTS (SELECT FROM memories WHERE memories.key = entry.key)")
        for entries in self._written(table, bank):
            self._remove(table, "key = ANY(%s)", [entry.key for entry in entries])
            self._add(table, entries)
        self._reach(table, bank)

    def drop(self, table: SearchTable) -> None:
        self._connection.exec_driver_sql(f"DROP TABLE IF EXISTS {table.entries}, {table.counts}")
        self._connection.exec_driver_sql("DELETE FROM search_tables WHERE key = %s", (table.key,))

    def _written(self, table: SearchTable, bank: Bank) -> Iterator[list[IndexRow]]:
        for rows in Memories(self._connection).written_since(bank.key, table.revision, COLUMNS):
            yield [entry_of(row, bank, table.encoder) for row in rows]

    def _add(self, table: SearchTable, entries: list[IndexRow]) -> int:
        driver: Any = self._connection.connection.driver_connection
        with driver.cursor().copy(f"COPY {table.entries} FROM STDIN") as copy:
            for each in entries:
                times = (each.true_from, each.true_until, each.expires_at)
                vector = None if each.vector is None else vector_text(each.vector)
                copy.write_row((each.key, *times, each.record, each.terms, " ".join(each.labels), vector))
        self._count(table, [(entry.record, entry.labels) for entry in entries], 1)
        return len(entries)

    def _remove(self, table: SearchTable, condition: str, *values: object) -> None:
        removal = f"DELETE FROM {table.entries} AS entry WHERE {condition} RETURNING record, tsvector_to_array(labels)"
        if removed := self._connection.exec_driver_sql(removal, (*values,) or None).all():
            self._count(table, [(record, labels) for record, labels in removed], -1)

    def _count(self, table: SearchTable, entries: list[tuple[bytes, Iterable[str]]], sign: int) -> None:
        counts = Counter(label for _, labels in entries for label in labels)
        length = int(np.frombuffer(b"".join(record for record, _ in entries), RECORD)["length"].sum(dtype=np.int64))
        run = self._connection.exec_driver_sql
        run(
            f"INSERT INTO {table.counts} AS old SELECT * FROM unnest(%s::text[], %s::bigint[])"
            " ON CONFLICT (label) DO UPDATE SET count = old.count + excluded.count",
            (list(counts), [sign * count for count in counts.values()]),
        )
        if sign < 0:
            run(f"DELETE FROM {table.counts} WHERE label = ANY(%s) AND count = 0", (list(counts),))
        totals = "UPDATE search_tables SET size = size + %s, length = length + %s WHERE key = %s"
        run(totals, (sign * len(entries), sign * length, table.key))

    def _reach(self, table: SearchTable, bank: Bank) -> None:
        reached = "UPDATE search_tables SET revision = %s WHERE key = %s"
        self._connection.exec_driver_sql(reached, (bank.revision, table.key))
