"""Getting deleted text out of PostgreSQL's files, as far as a client of it can."""

import time

import psycopg
import sqlalchemy as sa

from memsift.domain.errors import StoreError
from memsift.store.database import BUSY_SECONDS
from memsift.store.tables import banks, schema

LARGEST_REWRITTEN = 1 << 30
"""In bytes. Nothing can read a table while it is rewritten."""
_WITH_TEXT = {table.name: table for table in schema.sorted_tables if any("holds" in column.info for column in table.c)}
_OLDER_READERS = sa.text("""
    SELECT pg_snapshot_xmin(pg_current_snapshot()) <= CAST(:moment AS xid8)
        OR EXISTS (
            SELECT FROM pg_stat_activity
            WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
                AND age(backend_xmin) >= age(CAST(CAST(:moment AS xid8) AS xid))
        )
""")
_MAY_CHECKPOINT = sa.text("""
    SELECT pg_has_role('pg_checkpoint', 'USAGE') AND has_function_privilege('pg_switch_wal()', 'EXECUTE')
""")


def keep_out_of_statistics(connection: sa.Connection) -> None:
    """Stop ANALYZE from sampling text into the catalog, where no erasure would reach it."""
    for name, table in _WITH_TEXT.items():
        columns = [column.name for column in table.c if "holds" in column.info or column.name in ("folded", "terms")]
        unsampled = ", ".join(f'ALTER "{column}" SET STATISTICS 0' for column in columns)
        connection.exec_driver_sql(f'ALTER TABLE "{name}" {unsampled}')


def scrub(connection: sa.Connection, *, full: bool) -> list[str]:
    """Outside any transaction. A plain VACUUM frees a dead row's space, but only a rewrite drops its bytes.

    A rewrite locks a table for every bank, so unless `full` asks for it, it is done only in a store with one bank.
    """
    rewritten = list(_WITH_TEXT) if full else _rewritable(connection)
    if left := [name for name in _WITH_TEXT if name not in rewritten]:
        # Truncating the empty end of a table would take the same lock as a rewrite.
        names = ", ".join(f'"{name}"' for name in left)
        connection.exec_driver_sql(f"VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF, SKIP_LOCKED) {names}")
    if rewritten:
        _outwait_readers(connection)
        for name in rewritten:
            _rewrite(connection, name)
        if connection.scalar(_MAY_CHECKPOINT):
            connection.exec_driver_sql("SELECT pg_switch_wal()")
            connection.exec_driver_sql("CHECKPOINT")
    return [
        *(["the files of PostgreSQL's tables and indexes, until you run `memsift vacuum`"] if left else []),
        "PostgreSQL's write-ahead log until it is overwritten, and its archives, standbys and own backups",
    ]


def _rewritable(connection: sa.Connection) -> list[str]:
    """The tables whose rewrite is short and holds up no other bank."""
    if connection.execute(sa.select(sa.func.count()).select_from(banks)).scalar_one() > 1:
        return []
    sizes = {name: connection.scalar(sa.select(sa.func.pg_total_relation_size(name))) for name in _WITH_TEXT}
    return [name for name, size in sizes.items() if size <= LARGEST_REWRITTEN]


def _outwait_readers(connection: sa.Connection) -> None:
    """Wait for older transactions to end, since even a rewrite keeps the dead rows that they could see."""
    deadline = time.monotonic() + BUSY_SECONDS
    moment = connection.exec_driver_sql("SELECT pg_current_xact_id()::text").scalar()
    while connection.scalar(_OLDER_READERS, {"moment": moment}):
        _wait(deadline)


def _rewrite(connection: sa.Connection, name: str) -> None:
    """Rewrite a table. It gives way often, since every reader queues behind it while it waits for its lock."""
    deadline = time.monotonic() + BUSY_SECONDS
    connection.exec_driver_sql("SET lock_timeout = '2s'")
    try:
        while True:
            try:
                connection.exec_driver_sql(f'VACUUM FULL "{name}"')
                return
            except sa.exc.OperationalError as error:
                if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
                    raise
            _wait(deadline)
    finally:
        if not connection.invalidated:
            connection.exec_driver_sql(f"SET lock_timeout = '{BUSY_SECONDS}s'")


def _wait(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise StoreError("an older transaction is still open in PostgreSQL")
    time.sleep(0.02)
