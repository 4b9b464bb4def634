import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from memsift.domain.errors import StoreError
from memsift.domain.time import system_clock
from memsift.store.store import Store
from memsift.store.tables import schema


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memsift.db"


def run(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_the_migrations_make_the_tables_that_the_code_declares(path):
    Store(path).close()
    with sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_write_is_whole_or_nothing_and_lasts(path):
    store = Store(path)
    with store.write() as tx:
        tx.banks.find_or_add("kept", system_clock())
    with pytest.raises(ZeroDivisionError), store.write() as tx:
        tx.banks.find_or_add("undone", system_clock()).key / 0
    store.close()
    with closing(Store(path)) as store, store.read() as tx:
        assert [bank.id for bank in tx.banks.page().items] == ["kept"]


def newer(path):
    Store(path).close()
    run(path, "UPDATE alembic_version SET version_num = '9999'; PRAGMA journal_mode=DELETE")


def foreign(path):
    run(path, "CREATE TABLE recipes (name)")


def not_a_database(path):
    path.write_text("These are my notes.\n" * 100)


def truncated(path):
    Store(path).close()
    path.write_bytes(path.read_bytes()[:6000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (newer, "newer memsift"),
        (foreign, "another program"),
        (not_a_database, "not a database"),
        (truncated, "malformed"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_alone(path, make, cause):
    make(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=cause):
        Store(path)
    assert path.read_bytes() == before
