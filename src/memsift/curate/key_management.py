"""Creating and revoking API keys. A revocation is also noted beside the backups, so that no restore can undo it."""

import re
import secrets
from collections.abc import Collection
from pathlib import Path

from memsift.curate.keys import outwait_servers
from memsift.domain.access import Key, Level, digest_of
from memsift.domain.errors import ConflictError, InvalidError, NotFoundError, StoreError
from memsift.services import Services
from memsift.store.store import Store

_PREFIX = "memsift_"
_REVOKED = "revoked-keys"
"""A folder among the backups, with an empty file for each revoked key, named by its digest."""
_NAME = re.compile(r"\w[\w.@-]{0,39}")


def create(services: Services, name: str, level: Level, banks: Collection[str] | None = None) -> tuple[Key, str]:
    """Create an API key, and return it with its secret, which is not stored."""
    if not _NAME.fullmatch(name):
        raise InvalidError("name: expected up to 40 letters, digits, dots, dashes, underscores or @")
    if any(not bank.strip() or "/" in bank or not bank.isprintable() for bank in banks or ()):
        raise InvalidError("bank: its name must be printable, and must not be blank or hold a slash")
    secret = _PREFIX + secrets.token_hex(32)
    reach = None if banks is None else sorted(set(banks))
    with services.store.write() as tx:
        if tx.keys.live(name):
            raise ConflictError(f"there is a key named '{name}' already; revoke it or choose another name")
        key = tx.keys.add(
            Key(name=name, digest=digest_of(secret), level=level, banks=reach, created_at=services.clock())
        )
    outwait_servers()
    return key, secret


def revoke(services: Services, name: str) -> None:
    with services.store.write() as tx:
        if not (named := tx.keys.live(name)):
            raise NotFoundError("Key", name)
        for key in named:
            tx.keys.update(key.key, revoked_at=services.clock())
    # Update the store first, so that a broken backup folder cannot keep a leaked key valid.
    outwait_servers()
    _note(services, [key.digest for key in named])


def remove_all(services: Services) -> int:
    """Delete every key, revoked or not, which turns authentication off."""
    with services.store.write() as tx:
        held = tx.keys.all()
        _note(services, [key.digest for key in held])
        tx.keys.delete(key.key for key in held)
    outwait_servers()
    return len(held)


def carry_over(services: Services, prepared: Store, backup: Path) -> None:
    """Copy newer keys and every known revocation into a backup that is being restored."""
    with services.store.read() as tx:
        current = tx.keys.all()
    revoked = {key.digest for key in current if key.revoked_at}
    revoked |= {
        mark.name for folder in (services.settings.backups, backup.parent) for mark in folder.glob(f"{_REVOKED}/*")
    }
    _note(services, revoked)
    with prepared.write() as tx:
        held = {key.digest for key in tx.keys.all()}
        tx.keys.add_all([key for key in current if key.digest not in held])
        for key in tx.keys.all():
            if key.digest in revoked and not key.revoked_at:
                tx.keys.update(key.key, revoked_at=services.clock())


def _note(services: Services, digests: Collection[str]) -> None:
    folder = services.settings.backups / _REVOKED
    try:
        for digest in digests:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            (folder / digest).touch(mode=0o600)
    except OSError as error:
        raise StoreError(
            f"cannot note the revocation in {folder}: {error.strerror}. "
            "If the store is lost, a backup may bring the key back"
        ) from error
