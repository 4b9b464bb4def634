"""Reaching the API: at a URL, at the server that is running on a home folder, or inside this process."""

import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import RLock
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx2
from filelock import FileLock, Timeout

from memsift.domain.access import LOOPBACK, SERVER_KEY
from memsift.domain.errors import InvalidError, MemsiftError
from memsift.settings import Settings

if TYPE_CHECKING:
    from starlette.types import ASGIApp

Address = tuple[str, str | None]
"""A running server's URL and key."""

RESTART_SECONDS = 20
"""How long a server may hold its home folder without listening. One that stops first finishes its requests."""


class AsgiTransport(httpx2.BaseTransport):
    """Sends requests to an application in this process. `call` runs an async function on the application's loop."""

    def __init__(self, app: "ASGIApp", call: Callable[..., httpx2.Response]) -> None:
        self._app, self._call = httpx2.ASGITransport(app), call

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        return self._call(self._answer, request)

    async def _answer(self, request: httpx2.Request) -> httpx2.Response:
        reply = await self._app.handle_async_request(request)
        return httpx2.Response(reply.status_code, headers=reply.headers, content=await reply.aread())


class Connection:
    """To the server at one URL, or behind a transport. `actor` is who the audit trail names."""

    def __init__(
        self,
        url: str | None,
        key: str | None,
        *,
        actor: str | None = None,
        transport: httpx2.BaseTransport | None = None,
        timeout: float | None = None,
    ) -> None:
        headers = {b"X-Memsift-Actor": quote(actor).encode()} if actor else {}
        if key:
            headers[b"Authorization"] = f"Bearer {key}".strip().encode(errors="replace")
        url = url and (url if "://" in url else f"http://{url}")
        try:
            address = httpx2.URL(url or "http://localhost")
        except httpx2.InvalidURL:
            raise InvalidError("url: expected one such as http://localhost:8888") from None
        self.url = url and str(address.copy_with(username=None, password=None, userinfo=b""))
        """Without any password, since it is shown in messages and reports."""
        self._http = httpx2.Client(
            base_url=address,
            transport=transport,
            headers=headers,
            timeout=httpx2.Timeout(timeout, connect=10),
            trust_env=address.host not in LOOPBACK,
            # Plain HTTP needs no certificates, and loading them takes longer than a recall.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        if self._http.is_closed:
            raise MemsiftError("this Memsift is closed")
        try:
            return self._http.request(method, path, **options)
        except httpx2.LocalProtocolError:  # Its message would quote the key.
            raise InvalidError("the API key holds a character that no key has") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise MemsiftError(f"cannot reach the server at {self.url}: {error}") from error
        except UnicodeError:
            raise InvalidError("the text is not valid Unicode; is it in this terminal's encoding?") from None

    def close(self) -> None:
        self._http.close()


class HomeConnection:
    """To a home folder. Each request goes to the server that is running on it then, or else to the store itself."""

    def __init__(self, settings: Settings, key: str | None, *, actor: str, brief: bool) -> None:
        self._settings, self._key, self._actor, self._brief = settings, key, actor, brief
        self._lock = RLock()
        self._open: dict[Address | None, Connection] = {}
        """None stands for the store in this process."""
        self._in_flight = 0
        self._is_closed = False

    @property
    def url(self) -> str | None:
        server = self._running_server()
        return server and server[0]

    def request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        deadline = time.monotonic() + RESTART_SECONDS
        while True:
            with self._current() as (server, connection):
                try:
                    reply = connection.request(method, path, **options)
                except MemsiftError as error:
                    # Only a request that never left is safe to send again.
                    if not isinstance(error.__cause__, httpx2.ConnectError) or time.monotonic() > deadline:
                        raise
                else:
                    # A server listens a moment before it writes its new key.
                    if reply.status_code != httpx2.codes.UNAUTHORIZED or server == self._running_server():
                        return reply
            time.sleep(0.1)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._open:
                self._open.popitem()[1].close()

    @contextmanager
    def _current(self) -> Iterator[tuple[Address | None, Connection]]:
        with self._lock:
            if self._is_closed:
                raise MemsiftError("this Memsift is closed")
            server = self._running_server()
            if not self._in_flight:  # Once a server is back, this process lets go of the store and the models.
                for earlier in self._open.keys() - {server}:
                    self._open.pop(earlier).close()
            if server not in self._open:
                self._open[server] = Connection(*server, actor=self._actor) if server else self._in_process()
            connection = self._open[server]
            self._in_flight += 1
        try:
            yield server, connection
        finally:
            with self._lock:
                self._in_flight -= 1

    def _running_server(self) -> Address | None:
        """The lock, not the file, says whether it runs: one that was killed leaves its file behind."""
        settings = self._settings
        if not settings.server_file.exists():
            return None
        # One thread at a time, or each would take the other's probe for a server.
        with self._lock, suppress(Timeout), FileLock(settings.server_lock, blocking=False):
            return None
        url, key = settings.server_file.read_text("utf-8"), self._key
        with suppress(OSError):
            key = key or (settings.home / SERVER_KEY).read_text("utf-8")
        return (url, key) if url else None  # The file is empty for a moment while a server starts.

    def _in_process(self) -> Connection:
        # Imported only now: a client of another process needs neither the web framework nor the models.
        from memsift.server.in_process import InProcessServer

        server = InProcessServer(self._settings, brief=self._brief)
        return Connection(None, self._key or server.key, actor=self._actor, transport=server)
