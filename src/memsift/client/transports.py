"""Reaching the API: at a URL, at the server that is running on a home folder, or inside this process."""

import ssl
from contextlib import ExitStack, suppress

import httpx2

from memsift.domain.access import SERVER_KEY
from memsift.domain.errors import InvalidError
from memsift.settings import Settings


class InProcessTransport(httpx2.BaseTransport):
    """Runs the server's application and its workers in this process, on no socket, until it is closed."""

    def __init__(self, settings: Settings, *, brief: bool) -> None:
        # Imported only now: a client of another process needs neither the web framework nor the models.
        from anyio.from_thread import start_blocking_portal

        from memsift.server.api.app import create_app
        from memsift.services import Services

        app = create_app(Services(settings, wait_for_models=True, brief=brief))
        self._app = httpx2.ASGITransport(app)
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            stack.enter_context(self._portal.wrap_async_context_manager(app.router.lifespan_context(app)))
            self._running = stack.pop_all()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        return self._portal.call(self._answer, request)

    def close(self) -> None:
        self._running.close()

    async def _answer(self, request: httpx2.Request) -> httpx2.Response:
        reply = await self._app.handle_async_request(request)
        return httpx2.Response(reply.status_code, headers=reply.headers, content=await reply.aread())


def open_http(
    settings: Settings, transport: httpx2.BaseTransport | None = None, *, brief: bool = False
) -> tuple[httpx2.Client, str | None]:
    """A client that carries the key, and the server's URL if it is another process."""
    key = settings.api_key and settings.api_key.get_secret_value()
    url = settings.url or (None if transport else _running_server(settings))
    if url and not settings.url and not key:
        with suppress(OSError):
            key = (settings.home / SERVER_KEY).read_text("utf-8")
    if url is None and transport is None:
        from memsift.curate.keys import OWN_KEY

        transport, key = InProcessTransport(settings, brief=brief), key or OWN_KEY
    url = url and (url if "://" in url else f"http://{url}")
    try:
        address = httpx2.URL(url or "http://localhost")
    except httpx2.InvalidURL as error:
        raise InvalidError(f"setting 'url': {error}") from None
    http = httpx2.Client(
        base_url=address,
        transport=transport,
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=httpx2.Timeout(None, connect=10),
        trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),  # No proxy can reach our loopback.
        # Plain HTTP needs no certificates, and loading them takes longer than a recall.
        verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    return http, url


def _running_server(settings: Settings) -> str | None:
    """The lock, not the file, says whether it runs: a server that was killed leaves its file behind."""
    from filelock import FileLock, Timeout

    if not settings.server_file.exists():
        return None
    try:
        with FileLock(settings.server_lock, blocking=False):
            return None
    except Timeout:
        return settings.server_file.read_text("utf-8")
