"""Authentication: looking up the grant of an API key."""

import secrets
import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from memsift.domain.access import OWNER, Grant, digest_of
from memsift.services import Services

TRUSTED_SECONDS = 1.0
"""How long a server caches the keys, so that a request seldom costs a query."""
OWN_KEY = secrets.token_urlsafe(32)
"""A key that is valid while this process runs. It is for users who can read the home folder, and so the store."""
_OWN_DIGEST = digest_of(OWN_KEY)


@dataclass(frozen=True, slots=True)
class Keyring:
    grants: dict[str, Grant | None]
    """Grants by key digest. None for a revoked key."""
    is_locked: bool
    read_at: float

    def grant_for(self, secret: str) -> Grant | None:
        digest = digest_of(secret)
        return OWNER if digest == _OWN_DIGEST else self.grants.get(digest)


_keyrings: WeakKeyDictionary[Services, Keyring] = WeakKeyDictionary()


def keys_required(services: Services) -> bool:
    return keyring(services).is_locked


def grant_for(services: Services, secret: str) -> Grant | None:
    """None for a key that is unknown or revoked."""
    return keyring(services).grant_for(secret)


def keyring(services: Services) -> Keyring:
    if known := keyring_at_hand(services):
        return known
    read_at, given = time.monotonic(), services.settings.api_key
    with services.store.read() as tx:
        stored = {key.digest: key.grant() for key in tx.keys.all()}
    # Clients use the same variable. If it holds a limited or revoked key, that key must not become the owner's.
    grants = ({digest_of(given.get_secret_value()): OWNER} if given else {}) | stored
    # Revoked keys count, and a server stays locked until it stops: only a start checks where it may listen.
    was_locked = services in _keyrings and _keyrings[services].is_locked
    _keyrings[services] = fresh = Keyring(grants, bool(grants) or was_locked, read_at)
    return fresh


def keyring_at_hand(services: Services) -> Keyring | None:
    """The cached keyring, if it is still fresh. Never waits for the store."""
    known = _keyrings.get(services)
    return known if known and time.monotonic() - known.read_at < TRUSTED_SECONDS else None


def outwait_servers() -> None:
    """Wait until every server's cache of keys has expired."""
    time.sleep(TRUSTED_SECONDS)
