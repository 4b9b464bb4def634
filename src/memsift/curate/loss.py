"""Detecting that the store was lost and replaced by a new one."""

from dataclasses import dataclass

from memsift.domain.identity import Identity
from memsift.services import Services
from memsift.store.backups import Backup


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
    with services.store.write() as tx:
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
    with services.store.write() as tx:
        tx.whole_store.update(key, confirmed=True)
