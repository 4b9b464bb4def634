"""Console sessions. Neither the browser nor the store keeps the API key."""

import hmac
import secrets
from datetime import timedelta

from memsift.curate import keys
from memsift.domain.access import Grant, digest_of
from memsift.services import Services

LIFETIME = timedelta(days=14)


def sign_in(services: Services, secret: str) -> str | None:
    """The session's token, or None if the key is unknown or revoked."""
    if keys.grant_for(services, secret) is None:
        return None
    token, now = secrets.token_urlsafe(32), services.clock()
    with services.store.write() as tx:
        tx.sessions.open(digest_of(token), _seal(token, digest_of(secret)), now, now + LIFETIME)
    return token


def grant_for(services: Services, token: str) -> Grant | None:
    """The current grant of the session's key, so that revoking or changing the key ends the session."""
    with services.store.read() as tx:
        seal = tx.sessions.seal_of(digest_of(token), services.clock())
    grants = keys.keyring(services).grants if seal else {}
    return next((grant for digest, grant in grants.items() if _seal(token, digest) == seal), None)


def sign_out(services: Services, token: str) -> None:
    with services.store.write() as tx:
        tx.sessions.close(digest_of(token))


def _seal(token: str, key_digest: str) -> str:
    """Bind a session to its key by HMAC. `MEMSIFT_API_KEY` may be guessable, so no backup may hold its plain digest."""
    return hmac.new(token.encode(), key_digest.encode(), "sha256").hexdigest()
