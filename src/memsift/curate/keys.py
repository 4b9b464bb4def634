"""API keys and console sessions. Neither the store nor the browser keeps a key itself."""

import hmac
import re
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from weakref import WeakKeyDictionary

from memsift.domain.access import OWNER, Grant, Key, Level, digest_of
from memsift.domain.errors import ConflictError, InvalidError, NotFoundError, StoreError
from memsift.services import Services
from memsift.store.store import NO_BANK, Store

TRUSTED_SECONDS = 1.0
"""How long a server caches the keys, so that a request seldom costs a query."""
OWN_KEY = secrets.token_urlsafe(32)
"""A key that is valid while this process runs. It is for users who can read the home folder, and so the store."""
_OWN_DIGEST = digest_of(OWN_KEY)
_PREFIX = "memsift_"
_REVOKED = "revoked-keys"
"""A folder among the backups, with an empty file for each revoked key, named by its digest."""
_NAME = re.compile(r"\w[\w.@-]{0,39}")
SESSION_LIFETIME = timedelta(days=14)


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


def keyring(services: Services) -> Keyring:
    if known := cached_keyring(services):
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


def cached_keyring(services: Services) -> Keyring | None:
    """The cached keyring, if it is still fresh. Never waits for the store."""
    known = _keyrings.get(services)
    return known if known and time.monotonic() - known.read_at < TRUSTED_SECONDS else None


def _wait_for_caches() -> None:
    """Wait until every server's cache of keys has expired."""
    time.sleep(TRUSTED_SECONDS)


def create(services: Services, name: str, level: Level, banks: Collection[str] | None = None) -> tuple[Key, str]:
    """Create an API key, and return it with its secret, which is not stored."""
    if not _NAME.fullmatch(name):
        raise InvalidError("name: expected up to 40 letters, digits, dots, dashes, underscores or @")
    if any(not bank.strip() or "/" in bank or not bank.isprintable() for bank in banks or ()):
        raise InvalidError("bank: its name must be printable, and must not be blank or hold a slash")
    secret = _PREFIX + secrets.token_hex(32)
    reach = None if banks is None else sorted(set(banks))
    with services.store.write(NO_BANK) as tx:
        if tx.keys.live(name):
            raise ConflictError(f"there is a key named '{name}' already; revoke it or choose another name")
        key = tx.keys.add(
            Key(name=name, digest=digest_of(secret), level=level, banks=reach, created_at=services.clock())
        )
    _wait_for_caches()
    return key, secret


def revoke(services: Services, name: str) -> None:
    with services.store.write(NO_BANK) as tx:
        if not (named := tx.keys.live(name)):
            raise NotFoundError("Key", name)
        for key in named:
            tx.keys.update(key.key, revoked_at=services.clock())
    # Update the store first, so that a broken backup folder cannot keep a leaked key valid.
    _wait_for_caches()
    _record_revoked(services, [key.digest for key in named])


def remove_all(services: Services) -> int:
    """Delete every key, revoked or not, which turns authentication off."""
    with services.store.write(NO_BANK) as tx:
        held = tx.keys.all()
        _record_revoked(services, [key.digest for key in held])
        tx.keys.delete(key.key for key in held)
    _wait_for_caches()
    return len(held)


def carry_over(services: Services, prepared: Store, backup: Path) -> None:
    """Copy newer keys and every known revocation into a backup that is being restored."""
    with services.store.read() as tx:
        current = tx.keys.all()
    revoked = {key.digest for key in current if key.revoked_at}
    revoked |= {
        mark.name for folder in (services.settings.backups, backup.parent) for mark in folder.glob(f"{_REVOKED}/*")
    }
    _record_revoked(services, revoked)
    with prepared.write() as tx:
        held = {key.digest for key in tx.keys.all()}
        tx.keys.add_all([key for key in current if key.digest not in held])
        for key in tx.keys.all():
            if key.digest in revoked and not key.revoked_at:
                tx.keys.update(key.key, revoked_at=services.clock())


def _record_revoked(services: Services, digests: Collection[str]) -> None:
    """Record revocations beside the backups, so that no restore can undo them."""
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


def sign_in(services: Services, secret: str) -> str | None:
    """Open a console session and return its token, or None if the key is unknown or revoked."""
    if keyring(services).grant_for(secret) is None:
        return None
    token, now = secrets.token_urlsafe(32), services.clock()
    with services.store.write(NO_BANK) as tx:
        tx.sessions.open(digest_of(token), _seal(token, digest_of(secret)), now, now + SESSION_LIFETIME)
    return token


def session_grant(services: Services, token: str) -> Grant | None:
    """The current grant of the session's key, so that revoking or changing the key ends the session."""
    with services.store.read() as tx:
        seal = tx.sessions.seal_of(digest_of(token), services.clock())
    grants = keyring(services).grants if seal else {}
    return next((grant for digest, grant in grants.items() if _seal(token, digest) == seal), None)


def sign_out(services: Services, token: str) -> None:
    with services.store.write(NO_BANK) as tx:
        tx.sessions.close(digest_of(token))


def _seal(token: str, key_digest: str) -> str:
    """Bind a session to its key by HMAC. `MEMSIFT_API_KEY` may be guessable, so no backup may hold its plain digest."""
    return hmac.new(token.encode(), key_digest.encode(), "sha256").hexdigest()
