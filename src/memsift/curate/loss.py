"""Noticing that a new store stands where an older one was."""

from dataclasses import dataclass

from memsift.domain.identity import Identity
from memsift.services import Services
from memsift.store.backups import Backup


@dataclass(frozen=True, slots=True)
class Loss:
    backup: Backup
    """The last of the store that is gone."""

    def __str__(self) -> str:
        return (
            "MEMORY MAY BE LOST: this store is new, but there is a backup of an earlier one from "
            f"{self.backup.taken_at:%Y-%m-%d %H:%M} UTC. To bring it back, run "
            f"`memsift backup restore {self.backup.path.name}`. "
            "If you meant to begin again, run `memsift start-afresh`."
        )


def identity_of(services: Services) -> Identity:
    """A store gets one when it is first asked."""
    with services.store.read() as tx:
        if known := tx.whole_store.identity():
            return known
    with services.store.write() as tx:
        began_at = tx.whole_store.first_bank_at() or services.clock()
        return tx.whole_store.identity() or tx.whole_store.add(Identity(began_at=began_at))


def find_loss(services: Services) -> Loss | None:
    """A backup that is older than the store is another's. So a loss stays noticed while the new store fills."""
    identity = identity_of(services)
    if identity.confirmed:
        return None
    earlier = [backup for backup in services.backups.all() if backup.taken_at < identity.began_at]
    # What a restore replaced is the one copy that somebody chose not to have.
    return next((Loss(backup) for backup in earlier if backup.occasion != "replaced"), None)


def confirm_store(services: Services) -> None:
    """Nothing is deleted: the earlier store's backups can still be restored."""
    key = identity_of(services).key
    with services.store.write() as tx:
        tx.whole_store.update(key, confirmed=True)
