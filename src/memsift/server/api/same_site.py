"""Refusing cross-site requests and DNS rebinding, by which a web page could reach a server on loopback."""

from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from memsift.domain.errors import StoreError
from memsift.server.api.access import keyring
from memsift.services import Services

_THIS_MACHINE = ("localhost", "*.localhost", "host.docker.internal", "host.containers.internal")
_THIS_NETWORK = ("*.local", "*.internal", "*.home.arpa", "*.svc")
"""Local domains. They cannot be registered, so only a host on the same network can point one here."""


class SameSite:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app, self._services = app, services
        self._allowed = tuple(_name_in(given) for given in services.settings.allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        name, (reached_at, _) = _name_in(headers.get("host", "")), scope.get("server") or ("", None)
        if not _is_ours(name, reached_at, self._allowed) and (self._allowed or not await self._is_locked()):
            detail = (
                f"this server does not go by the name '{name[:100]}'; if it should, add it to MEMSIFT_ALLOWED_HOSTS"
            )
            return JSONResponse({"detail": detail}, 421)
        if self._is_from_another_site(scope["method"], headers):
            return JSONResponse({"detail": "a page of another site may not send this request"}, 403)
        return None

    async def _is_locked(self) -> bool:
        """Whether a key is required, which stops DNS rebinding: such a page has no key and no cookie."""
        try:
            return (await keyring(self._services)).is_locked
        except StoreError:
            return True  # Every route that needs a key will fail in the same way, and say why.

    def _is_from_another_site(self, method: str, headers: Headers) -> bool:
        if headers.get("authorization", "").lower().startswith("bearer "):
            return False  # A browser adds this for no page unless a proxy in front has invited it, by CORS.
        if site := headers.get("sec-fetch-site"):
            follows_a_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
            return site not in ("same-origin", "none") and not follows_a_link
        # Browsers leave that header out over plain HTTP, except to loopback.
        if (origin := headers.get("origin")) is None:
            return False
        sender = origin.partition("://")[2].lower()
        is_this = sender in (headers.get("host", "").lower(), headers.get("x-forwarded-host", "-").lower())
        # A proxy may have rewritten the host. A pattern vouches for no page: `*` would let in all.
        return not is_this and sender not in self._allowed


@lru_cache(maxsize=256)
def _is_ours(name: str, reached_at: str, allowed: tuple[str, ...]) -> bool:
    """Whether a host name is allowed. An IP address always is, since DNS rebinding needs a name."""
    if name in ("", reached_at) or _address(name) or _matches(name, (*_THIS_MACHINE, *allowed)):
        return True
    interface = _address(reached_at)
    over_network = interface is not None and not interface.is_loopback
    return over_network and ("." not in name or _matches(name, _THIS_NETWORK))


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _name_in(host: str) -> str:
    """Extract the host name, dropping the port, and the scheme and path of a URL pasted into the setting."""
    host = host.lower().rpartition("://")[2].partition("/")[0]
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].removesuffix(".")


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
