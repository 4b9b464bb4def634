"""Moving the home folder's SQLite store to PostgreSQL."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

from filelock import FileLock, Timeout

from memsift.domain.errors import ConflictError, InvalidError, NotFoundError, StoreError
from memsift.domain.time import Clock, system_clock
from memsift.settings import Settings
from memsift.store.backups import STORE_FILE, Backup, Backups
from memsift.store.store import Store
from memsift.store.whole_store import Totals


@dataclass(frozen=True, slots=True)
class Moved:
    target: str
    totals: Totals
    original: Backup


def move(settings: Settings, clock: Clock = system_clock) -> Moved:
    """Copy the store to PostgreSQL, and turn the SQLite file into a backup.

    Left in the home folder, it would keep text that is erased later, and could be used by mistake.
    """
    file = settings.home / STORE_FILE
    if settings.database_url is None:
        raise InvalidError("set MEMSIFT_DATABASE_URL to the PostgreSQL database to move to")
    if not file.is_file():
        raise NotFoundError("SQLite store", file)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(settings.server_lock, timeout=1, mode=0o600))
        except Timeout:
            raise ConflictError(f"a memsift server is using {settings.home}; stop it first") from None
        except OSError as error:
            raise StoreError(f"cannot write in {settings.home}: {error.strerror}") from None
        target = stack.enter_context(closing(Store(settings.database_url.get_secret_value())))
        with closing(Store(file)) as source, source.write(), target.paused():  # Nothing may be written meanwhile.
            _require_empty(target)
            original = Backups(source.database, settings.backups, settings.backups_kept).create("moved", clock())
            target.database.replace_with(original.path)
            with target.write() as tx:
                tx.banks.start_generation()
                totals = tx.whole_store.totals()
        for ending in ("", "-wal", "-shm"):
            file.with_name(file.name + ending).unlink(missing_ok=True)
    return Moved(target.database.name, totals, original)


def _require_empty(target: Store) -> None:
    with target.read() as tx:
        if tx.banks.page().total or tx.keys.all():
            raise ConflictError(f"{target.database.name} already has banks or keys; move to an empty database")
