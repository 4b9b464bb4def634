"""Serving the application on a socket, and recording its address in the home folder."""

import asyncio
import gc
import ipaddress
import logging
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import uvicorn
from filelock import FileLock, Timeout

from memsift.curate.keys import OWN_KEY, keys_required
from memsift.curate.loss import find_loss, volume_warnings
from memsift.domain.access import SERVER_KEY
from memsift.domain.errors import ConflictError, InvalidError, StoreError
from memsift.server.api.app import create_app
from memsift.server.api.logs import start_logging
from memsift.services import Services
from memsift.settings import Settings

log = logging.getLogger("memsift")

GRACE_SECONDS = 10
"""How long running requests may go on after a signal to stop."""


class _Server(uvicorn.Server):
    def __init__(self, services: Services) -> None:
        # No access log: a query string or a path may hold the very words that are later erased.
        app, patience = create_app(services), GRACE_SECONDS + 2
        super().__init__(uvicorn.Config(app, access_log=False, log_config=None, timeout_graceful_shutdown=patience))
        self._worker = services.worker

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Stopping")
        # Stop the worker first, so that a waiting retain gets a reply before uvicorn cuts it off.
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._worker.stop, 0)
        await super().shutdown(sockets)


def serve(settings: Settings) -> None:
    start_logging(settings)
    services = Services(settings)
    with closing(services.store), _holding_home(settings) as is_first, _listen(settings) as listener:
        _guard(services, listener)
        url = _url_of(listener)
        if is_first:
            _write_address(settings, url)
        if loss := find_loss(services):
            log.error("%s", loss)
        for warning in volume_warnings(settings):
            log.warning("%s", warning)
        server = _Server(services)
        # A recall makes thousands of short-lived objects. By default, that sets off several collections.
        gc.freeze()
        gc.set_threshold(20_000)
        # A recall lets go of the interpreter dozens of times, and by default waits 5 ms each time behind a busy worker.
        sys.setswitchinterval(0.001)
        # Having stopped, uvicorn raises the signal again. A stop that was asked for is a success.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            log.info("Serving %s at %s", "PostgreSQL" if settings.database_url else settings.home, url)
            server.run([listener])
    log.info("Stopped")


@contextmanager
def _holding_home(settings: Settings) -> Iterator[bool]:
    """Whether this is the home folder's server. On PostgreSQL there may be others beside it."""
    with ExitStack() as held:
        try:
            with _writing_home(settings):
                settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.enter_context(FileLock(settings.server_lock, timeout=1, mode=0o600))
            is_first = True
        except ConflictError:
            if settings.database_url is None:
                raise
            is_first = False
        yield is_first


def _write_address(settings: Settings, url: str) -> None:
    """Write the server's URL to the home folder, with a key for those who can read the store anyway."""
    with _writing_home(settings):
        for path, text in {settings.home / SERVER_KEY: OWN_KEY, settings.server_file: url}.items():
            path.touch(mode=0o600)
            path.write_text(text, "utf-8")


@contextmanager
def _writing_home(settings: Settings) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise ConflictError(f"another memsift server is using {settings.home}") from None
    except OSError as error:
        raise StoreError(f"cannot write in {settings.home}: {error.strerror}") from None


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InvalidError(f"cannot listen on {host}:{port}: {error.strerror or error}; try another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _guard(services: Services, listener: socket.socket) -> None:
    """Refuse to serve beyond loopback with no key. It checks the bound address, since a name may stand for any."""
    address = ipaddress.ip_address(listener.getsockname()[0])
    if keys_required(services) or address.is_loopback:
        return
    danger = f"with no key, anyone who can reach {address} can read and erase every memory"
    if not services.settings.allow_open:
        raise InvalidError(f"{danger}. Set MEMSIFT_API_KEY, run `memsift key create`, or insist with --allow-open")
    log.warning("Open to all: %s", danger)


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    reachable = ("::1" if address.version == 6 else "127.0.0.1") if address.is_unspecified else host
    return f"http://[{reachable}]:{port}" if address.version == 6 else f"http://{reachable}:{port}"
