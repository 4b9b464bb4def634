"""What a store needs of the database under it. `sqlite` and `postgres` each provide it."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa
from pydantic_core import from_json

BUSY_SECONDS = 60
ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": partial(json.dumps, ensure_ascii=False),
    "json_deserializer": from_json,
    "hide_parameters": True,  # Errors are logged, and parameters hold memory text.
    "pool_use_lifo": True,
}


class Database(Protocol):
    name: str
    """Where it is, with no password."""

    @property
    def file(self) -> Path | None:
        """None if a server keeps it."""

    def open(self, before_migrating: Callable[[], object]) -> None:
        """Bring it to this release's format, or refuse it and leave it as it is."""

    def read(self) -> AbstractContextManager[sa.Connection]:
        """A read transaction on a snapshot, which later writes do not change."""

    def write(self, *banks: int | str) -> AbstractContextManager[sa.Connection]:
        """A write transaction that has these banks to itself, among all processes, or with none the whole store."""

    def open_writes(self) -> frozenset[str]:
        """Names for the writes in progress that may commit after a later one, and so with lower keys than it."""

    def write_rows(self) -> AbstractContextManager[sa.Connection]:
        """A write that relies only on the rows that it locks, and so may pass other writers."""

    def paused(self) -> AbstractContextManager[None]: ...

    def exclusively(self, name: str) -> AbstractContextManager[bool]:
        """Take a named lock across processes. It gives False, at once, if another has it."""

    def is_shared(self) -> bool:
        """Whether other processes are known to be at work on it."""

    def share(self, fingerprints: frozenset[tuple[int, int]]) -> None:
        """Show pairs of 31-bit numbers to other processes, in RAM only, until the next call or this process's end."""

    def shared(self) -> list[tuple[int, int]]:
        """What all processes `share`."""

    def scrub(self, *, full: bool = False) -> list[str]:
        """Clear deleted text out of the files, and name the places where some may be left.

        A database that locks by bank leaves out what would hold up other banks, unless `full` is set.
        """

    def copy_to(self, backup: Path) -> None:
        """Write a checked copy while the store is in use. It is a SQLite file, whichever store it is of."""

    def replace_with(self, backup: Path) -> None: ...

    def close(self) -> None: ...
