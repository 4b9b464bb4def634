"""Losing the store: noticing that it has happened, and warning when a container would cause it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from memsift.domain.identity import Identity
from memsift.services import Services
from memsift.settings import Settings
from memsift.store.backups import Backup
from memsift.store.store import NO_BANK

_MARKS = (".dockerenv", "run/.containerenv")  # Docker's and Podman's.
_VARIABLES = ("KUBERNETES_SERVICE_HOST", "container")
_IN_MEMORY = ("tmpfs", "ramfs")
_ESCAPE = re.compile(r"\\([0-7]{3})")


@dataclass(frozen=True, slots=True)
class Loss:
    backup: Backup
    """The last backup of the lost store."""

    def __str__(self) -> str:
        return (
            "MEMORY MAY BE LOST: this store is new, but there is a backup of an earlier one from "
            f"{self.backup.taken_at:%Y-%m-%d %H:%M} UTC. To bring it back, run "
            f"`memsift backup restore {self.backup.path.name}`. "
            "If you meant to begin again, run `memsift start-afresh`."
        )


def identity_of(services: Services) -> Identity:
    """The store's identity, which is created on first use."""
    with services.store.read() as tx:
        if known := tx.whole_store.identity():
            return known
    with services.store.write(NO_BANK) as tx:
        began_at = tx.whole_store.first_bank_at() or services.clock()
        return tx.whole_store.identity() or tx.whole_store.add(Identity(began_at=began_at))


def find_loss(services: Services) -> Loss | None:
    """Detect a loss by a backup that is older than the store. This still works once the new store has data."""
    identity = identity_of(services)
    if identity.confirmed:
        return None
    earlier = [backup for backup in services.backups.all() if backup.taken_at < identity.began_at]
    # A "replaced" backup is of a store that somebody chose to discard with a restore.
    return next((Loss(backup) for backup in earlier if backup.occasion != "replaced"), None)


def confirm_store(services: Services) -> None:
    """Accept the current store, which ends the loss warning. The earlier store's backups can still be restored."""
    key = identity_of(services).key
    with services.store.write(NO_BANK) as tx:
        tx.whole_store.update(key, confirmed=True)


def volume_warnings(settings: Settings, root: Path = Path("/")) -> list[str]:
    """A warning for each folder that is on the container's own file system, or in its memory."""
    table = root / "proc/self/mounts"
    in_container = any((root / mark).exists() for mark in _MARKS) or any(map(os.environ.get, _VARIABLES))
    if not (in_container and table.exists()):
        return []
    mounts = _mounts(table)
    folders = {"store": settings.home} if settings.database_url is None else {}
    folders["backups"] = settings.backups
    return [
        f"{folder} is on no volume, so the {what} will be lost when this container is replaced; mount one there"
        for what, folder in folders.items()
        if not _is_on_volume(folder.resolve(), mounts)
    ]


def _mounts(table: Path) -> dict[Path, str]:
    """The kind of file system at each mount point. A later mount hides an earlier one."""
    rows = (line.split(" ") for line in os.fsdecode(table.read_bytes()).split("\n") if line)
    return {Path(_ESCAPE.sub(lambda code: chr(int(code[1], 8)), point)): kind for _, point, kind, *_ in rows}


def _is_on_volume(folder: Path, mounts: dict[Path, str]) -> bool:
    nearest = next((mounts[each] for each in (folder, *folder.parents) if each in mounts and each.name), None)
    return nearest is not None and nearest not in _IN_MEMORY
