"""Who is let in, and with what grant."""

import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from memsift.domain.access import OWNER, Grant, digest_of
from memsift.services import Services

TRUSTED_SECONDS = 1.0
"""How long a server goes by the keys as it last read them, so that a request seldom costs a query."""


@dataclass(frozen=True, slots=True)
class Keyring:
    grants: dict[str, Grant | None]
    """By digest. A revoked key grants nothing, yet counts: to revoke the last must not let everyone in."""
    read_at: float

    def grant_for(self, secret: str) -> Grant | None:
        return self.grants.get(digest_of(secret))


_keyrings: WeakKeyDictionary[Services, Keyring] = WeakKeyDictionary()


def keys_required(services: Services) -> bool:
    return bool(keyring(services).grants)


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
    _keyrings[services] = fresh = Keyring(grants, read_at)
    return fresh


def keyring_at_hand(services: Services) -> Keyring | None:
    """Never waits for the store."""
    known = _keyrings.get(services)
    return known if known and time.monotonic() - known.read_at < TRUSTED_SECONDS else None
