"""A store on a PostgreSQL server, which any number of processes share."""

import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any
from weakref import WeakValueDictionary

import psycopg
import sqlalchemy as sa

from memsift.domain.errors import InvalidError, StoreError
from memsift.store import migrations
from memsift.store.database import BUSY_SECONDS, ENGINE_OPTIONS
from memsift.store.large import search_tables
from memsift.store.postgres import copying, scrubbing

_CONNECTIONS = 20
_WRITERS = 10  # Writers that wait for a lock must leave connections for the rest.
_OLDEST_SERVER = 15  # The first with the role pg_checkpoint, which an erasure asks about.
_OLDEST_PGVECTOR = (0, 8)  # The first whose index scans go on until a filter is satisfied.
_WRITER = "writer"
_LOCK_BY_ID = sa.text("SELECT pg_advisory_xact_lock(hashtextextended(:bank, 0))")
_LOCK_BY_KEY = sa.text("SELECT pg_advisory_xact_lock(hashtextextended(id, 0)) FROM banks WHERE key = :bank")
_OUR_LOCKS = """
    FROM pg_locks WHERE locktype = 'advisory'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_SESSION = {
    "lock_timeout": f"{BUSY_SECONDS}s",
    "jit": "off",
    # A machine that vanishes must not keep its locks for the two hours that TCP takes to notice by default.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "30s",
}
_CLIENT = {"connect_timeout": "10", "keepalives_idle": "10", "keepalives_interval": "5", "tcp_user_timeout": "30000"}


class Postgres:
    file = None

    def __init__(self, url: str) -> None:
        given = _parsed(url)
        address = ":".join(given[part] for part in ("host", "port") if part in given)
        self.name = f"postgresql://{address}/{given.get('dbname', '')}"
        self._application = f"memsift {token_hex(4)}"
        # With autocommit the driver begins nothing by itself, so each kind of transaction says how it begins.
        fixed = {"application_name": self._application, "client_encoding": "utf8", "autocommit": True}
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            connect_args=_CLIENT | given | fixed,
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_pre_ping=True,  # After a restart, dead connections are replaced before they are used.
            use_native_hstore=False,
            **ENGINE_OPTIONS,
        )
        sa.event.listen(self._engine, "connect", _configure)
        # Threads queue here, so that few connections wait for the server's locks.
        self._writing = threading.RLock()
        self._writing_in: WeakValueDictionary[tuple[int | str, ...], threading.Lock] = WeakValueDictionary()
        self._writers = threading.Semaphore(_WRITERS)
        self._pausing: sa.Connection | None = None
        self._pauser: int | None = None
        self._sharing = ExitStack()

    def open(self, before_migrating: Callable[[], object]) -> None:
        with self.write() as connection:
            if (version := int((connection.dialect.server_version_info or (0,))[0])) < _OLDEST_SERVER:
                raise StoreError(f"it is PostgreSQL {version}, and memsift needs {_OLDEST_SERVER} or later")
            if (encoding := connection.scalar(sa.text("SHOW server_encoding"))) != "UTF8":
                raise StoreError(f"its encoding is {encoding}; create the database with ENCODING 'UTF8'")
            migrations.format_of(connection)
            _require_pgvector(connection)
            if migrations.bring_up_to_date(connection, before_migrating):
                scrubbing.keep_out_of_statistics(connection)
            search_tables.create_register(connection)

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def write(self, *banks: int | str) -> Iterator[sa.Connection]:
        """Writers of banks share the store's lock, and each has its banks' own. Any other has the store's alone."""
        begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT"
        if not banks or self._pauser == threading.get_ident():
            with self._writing, self._begin(f"{begin} pg_advisory_xact_lock({_lock(_WRITER)})", self._pausing) as alone:
                yield alone
            return
        with (
            self._writing_in.setdefault(banks, threading.Lock()),
            self._writers,
            self._begin(f"{begin} pg_advisory_xact_lock_shared({_lock(_WRITER)})") as connection,
        ):
            for bank in sorted(banks):  # In one order, so that no two writers wait for each other.
                if isinstance(bank, int):
                    connection.execute(_LOCK_BY_KEY, {"bank": bank})
                else:  # An id is checked only under its lock, and PostgreSQL would refuse a NUL first.
                    connection.execute(_LOCK_BY_ID, {"bank": bank.replace("\0", "")})
            yield connection

    def open_writes(self) -> frozenset[str]:
        writers = f"objsubid = 1 AND mode = 'ShareLock' AND objid = {_lock(_WRITER) & 0xFFFFFFFF}"
        with self._connect() as connection:
            return frozenset(connection.scalars(sa.text(f"SELECT virtualtransaction {_OUR_LOCKS} AND {writers}")))

    def write_rows(self) -> AbstractContextManager[sa.Connection]:
        return self._begin("BEGIN ISOLATION LEVEL READ COMMITTED")

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._writing:
            if self._pausing:
                yield
                return
            with self.holding(_WRITER) as self._pausing:
                self._pauser = threading.get_ident()
                try:
                    yield
                finally:
                    self._pausing = self._pauser = None

    @contextmanager
    def exclusively(self, name: str) -> Iterator[bool]:
        with self.holding(name, wait=False) as connection:
            yield connection is not None

    @contextmanager
    def holding(self, name: str, *, wait: bool = True) -> Iterator[sa.Connection | None]:
        """A connection that has a lock across transactions. The server frees it if this process dies."""
        with self._connect() as connection:
            with connection.begin():
                take = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
                is_ours = connection.exec_driver_sql(f"SELECT {take}({_lock(name)})").scalar() is not False
            try:
                yield connection if is_ours else None
            finally:
                if is_ours and not connection.invalidated:
                    connection.rollback()
                    connection.exec_driver_sql(f"SELECT pg_advisory_unlock({_lock(name)})")

    def is_shared(self) -> bool:
        others = sa.text(
            "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()"
            " AND starts_with(application_name, 'memsift ') AND application_name <> :ours)"
        )
        with self.read() as connection:
            return bool(connection.scalar(others, {"ours": self._application}))

    def share(self, fingerprints: frozenset[tuple[int, int]]) -> None:
        """Each is held as an advisory lock, the one thing that PostgreSQL shows to others and writes to no file."""
        take = "SELECT pg_advisory_lock_shared(a, b) FROM unnest(%s::int[], %s::int[]) AS given(a, b)"
        # A new connection takes them all before the old one lets go. Closing it, unlike a pooled one, frees its locks.
        with ExitStack() as fresh:
            connection = fresh.enter_context(self._connect())
            connection.detach()
            connection.exec_driver_sql(take, ([a for a, _ in fingerprints], [b for _, b in fingerprints]))
            connection.commit()
            old, self._sharing = self._sharing, fresh.pop_all()
        with suppress(StoreError):
            old.close()

    def shared(self) -> list[tuple[int, int]]:
        with self._connect() as connection:
            found = connection.exec_driver_sql(f"SELECT DISTINCT classid, objid {_OUR_LOCKS} AND objsubid = 2")
            return [(first, second) for first, second in found]

    def scrub(self, *, full: bool = False) -> list[str]:
        with self._connect() as connection:
            return scrubbing.scrub(connection, full=full)

    def copy_to(self, backup: Path) -> None:
        with self.read() as connection:
            copying.dump(connection, backup)

    def replace_with(self, backup: Path) -> None:
        with self.write() as connection:
            copying.load(connection, backup)

    def close(self) -> None:
        with suppress(StoreError):
            self._sharing.close()
        self._engine.dispose()

    @contextmanager
    def _begin(self, statement: str, held: sa.Connection | None = None) -> Iterator[sa.Connection]:
        with self._connect(held) as connection, connection.begin():
            connection.exec_driver_sql(statement)
            yield connection

    @contextmanager
    def _connect(self, held: sa.Connection | None = None) -> Iterator[sa.Connection]:
        try:
            if held:
                yield held
            else:
                with self._engine.connect() as connection:
                    yield connection
        except sa.exc.TimeoutError as error:
            raise StoreError(f"all {_CONNECTIONS} connections to the store stayed busy; try again") from error
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            if isinstance(cause, psycopg.Error) and (explained := _explained(cause)):
                raise explained from error
            raise


def _parsed(url: str) -> dict[str, Any]:
    try:
        if url.startswith(("postgresql://", "postgres://")):
            return psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        pass  # Its message would quote the password.
    raise InvalidError("the database URL must have the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE")


def _configure(connection: psycopg.Connection[Any], _: Any) -> None:
    connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in _SESSION.items()))
    # What is acknowledged must be on disk. A stricter setting, which waits for a standby, is kept.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )


def _require_pgvector(connection: sa.Connection) -> None:
    try:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    except (sa.exc.ProgrammingError, sa.exc.NotSupportedError) as error:
        raise StoreError("it lacks pgvector; install that, and run `CREATE EXTENSION vector` as a superuser") from error
    version = connection.exec_driver_sql("SELECT extversion FROM pg_extension WHERE extname = 'vector'").scalar_one()
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise StoreError(f"its pgvector is {version}; install 0.8 or later, and run `ALTER EXTENSION vector UPDATE`")


def _lock(name: str) -> int:
    return zlib.crc32(b"memsift") << 31 ^ zlib.crc32(name.encode())


def _explained(error: psycopg.Error) -> Exception | None:
    """None for a fault of ours, which must look like it. The lines after a message's first may quote a row."""
    message = (error.diag.message_primary or str(error)).partition("\n")[0]
    if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
        return InvalidError("a value is too large for PostgreSQL, or holds a NUL character")
    refusals = (psycopg.OperationalError, psycopg.InternalError, psycopg.errors.InsufficientPrivilege)
    if isinstance(error, (*refusals, psycopg.errors.UndefinedTable)):
        return StoreError(f"the store refused: {message}")
    return None
