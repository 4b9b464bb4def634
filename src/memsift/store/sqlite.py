"""All that is particular to SQLite."""

import json
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from memsift.domain.errors import StoreError
from memsift.store import migrations

BUSY_SECONDS = 60
BEGIN_READ, BEGIN_WRITE = "BEGIN", "BEGIN IMMEDIATE"
_PRAGMAS = ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=8000000")


def open_engine(path: Path) -> sa.Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        # With no isolation level the driver begins nothing by itself, so a write can take its lock up front.
        connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        json_serializer=partial(json.dumps, ensure_ascii=False),
        json_deserializer=from_json,
        hide_parameters=True,  # Errors are logged, and parameters hold memory text.
        max_overflow=-1,
        pool_use_lifo=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    with engine.connect() as connection:
        migrations.format_of(connection)  # The journal mode is written into the file, so it must be ours first.
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    return engine


def scrub(engine: sa.Engine) -> None:
    """Leave no deleted text in the files. `secure_delete` alone misses the copies left when pages were split."""
    with engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise StoreError("a long read holds the store's log open, so deleted text may remain in it; try again")


def copy(source: Path, target: Path) -> None:
    """Copy one store over another, while either is in use, and check what was written."""
    try:
        with closing(_connect(source, "ro")) as origin, closing(_connect(target, "rwc")) as duplicate:
            origin.backup(duplicate)
            [verdict] = duplicate.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        raise StoreError(f"cannot copy {source} to {target}: {error}") from error
    if verdict != "ok":
        raise StoreError(f"{source} is damaged: {verdict}")


def seal(path: Path) -> None:
    """Make a copy one self-contained file, which can be read without leaving others beside it."""
    with closing(_connect(path, "rw")) as connection:
        connection.execute("PRAGMA journal_mode=DELETE")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True, timeout=BUSY_SECONDS)
