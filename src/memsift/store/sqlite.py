"""All that is particular to SQLite."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from memsift.domain.errors import StoreError
from memsift.store import migrations
from memsift.store.database import BUSY_SECONDS, ENGINE_OPTIONS

_PRAGMAS = ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "journal_size_limit=8000000")
_OLDEST = (3, 32)  # The first to take more than 999 parameters. RETURNING, from 3.35, is not used.
_HINTS = {
    "SQLITE_IOERR": "; is the disk full?",
    **dict.fromkeys(("SQLITE_READONLY", "SQLITE_CANTOPEN"), "; is its folder read-only?"),
}


class Sqlite:
    def __init__(self, file: Path) -> None:
        self.file, self.name = file, str(file)
        # Threads queue here, and are handed over to at once. Other processes have to poll for the file's lock.
        self._writing = threading.RLock()
        self._write_lock = FileLock(f"{file}.lock", BUSY_SECONDS, mode=0o600, thread_local=False, poll_interval=0.005)
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file)),
            # With no isolation level the driver begins nothing by itself, so a write can take its lock up front.
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            **ENGINE_OPTIONS,
        )
        sa.event.listen(self._engine, "connect", _configure)
        sa.event.listen(self._engine, "handle_error", _reopen_if_read_only)

    def open(self, before_migrating: Callable[[], object]) -> None:
        _require_features()
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.file.exists():
            self.file.touch(mode=0o600)
        with self.paused(), _explained(), self._engine.begin() as connection:
            migrations.format_of(connection)  # The journal mode is written into the file, so it must be ours first.
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            # SQLite alters a table by copying it and dropping the old one, which would delete the rows that name it.
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
            connection.detach()  # So that it is closed, and nothing else gets it.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            migrations.bring_up_to_date(connection, before_migrating)

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._begin("BEGIN")

    @contextmanager
    def write(self, *banks: int | str) -> Iterator[sa.Connection]:
        """SQLite has one writer for all banks."""
        with self.paused(), self._begin("BEGIN IMMEDIATE") as connection:
            yield connection

    write_rows = write

    def open_writes(self) -> frozenset[str]:
        return frozenset()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold off other writers. SQLite's own lock ends before the checkpoint that follows a commit.

        Before 3.51.3, a write from another process during that checkpoint could corrupt the file.
        """
        with self._writing:
            try:
                self._write_lock.acquire()
            except Timeout:
                raise StoreError(f"another process has been writing to the store for {BUSY_SECONDS} seconds") from None
            except OSError as error:
                raise self._cannot_lock(error) from error
            try:
                yield
            finally:
                self._write_lock.release()

    @contextmanager
    def exclusively(self, name: str) -> Iterator[bool]:
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.file.with_name(f"{name}.lock"), blocking=False, mode=0o600))
                is_ours = True
            except Timeout:
                is_ours = False
            except OSError as error:
                raise self._cannot_lock(error) from error
            yield is_ours

    def is_shared(self) -> bool:
        return False

    def share(self, fingerprints: frozenset[tuple[int, int]]) -> None:
        """One server takes every request, so there is nobody to tell."""

    def shared(self) -> list[tuple[int, int]]:
        return []

    def scrub(self, *, full: bool = False) -> list[str]:
        """Clear deleted text out of the file. `secure_delete` alone misses the copies left when pages were split."""
        with self.paused(), _explained(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise StoreError("a long read keeps the write-ahead log open")
        return []

    def copy_to(self, backup: Path) -> None:
        copy(self.file, backup)
        _seal(backup)

    def replace_with(self, backup: Path) -> None:
        with self.paused():
            copy(backup, self.file)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _begin(self, statement: str) -> Iterator[sa.Connection]:
        with _explained(), self._engine.begin() as connection:
            connection.exec_driver_sql(statement)
            yield connection

    def _cannot_lock(self, error: OSError) -> StoreError:
        return StoreError(f"cannot take a lock in {self.file.parent}: {error.strerror}; is it read-only or full?")


def _require_features() -> None:
    with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.OperationalError):
        connection.execute("SELECT json_array_length('[]')")
        if sqlite3.sqlite_version_info >= _OLDEST:
            return
    raise StoreError(
        f"this Python has SQLite {sqlite3.sqlite_version}, and memsift needs 3.32 or later with its JSON functions; "
        "use a Python from python.org, uv or conda"
    )


def copy(source: Path, target: Path) -> None:
    """Copy one store over another, while either is in use, and check what was written."""
    try:
        with closing(connect(source, "ro")) as origin, closing(connect(target, "rwc")) as duplicate:
            origin.backup(duplicate)
            [verdict] = duplicate.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        raise StoreError(f"cannot copy {source} to {target}: {error}") from error
    if verdict != "ok":
        raise StoreError(f"{source} is damaged: {verdict}")


def _seal(path: Path) -> None:
    """Make a copy one self-contained file, which can be read without leaving others beside it."""
    try:
        with closing(connect(path, "rw")) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")
    except sqlite3.Error as error:
        raise StoreError(f"cannot write {path}: {error}") from error


def connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True, timeout=BUSY_SECONDS)


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    connection.create_function("lower", 1, str.lower, deterministic=True)  # SQLite's own knows only ASCII.


def _reopen_if_read_only(context: sa.engine.ExceptionContext) -> None:
    """Replace connections that were opened while the file was read-only, since they stay so for good."""
    if getattr(context.original_exception, "sqlite_errorname", "").startswith("SQLITE_READONLY"):
        context.is_disconnect = True


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sa.exc.DatabaseError as error:
        # A damaged file raises the base class. Its other subclasses are faults of ours, and must look like it.
        if type(error) is sa.exc.DatabaseError:
            raise StoreError(
                f"the store is damaged ({error.orig}), and is left as it is. To restore a backup, stop memsift, "
                "move the file and its -wal and -shm files aside, then run `memsift backup list`"
            ) from error
        if type(error) is sa.exc.OperationalError:
            code = getattr(error.orig, "sqlite_errorname", "")
            hint = next((hint for prefix, hint in _HINTS.items() if code.startswith(prefix)), "")
            raise StoreError(f"the store refused: {error.orig}{hint}") from error
        raise
