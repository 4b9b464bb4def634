"""Serving the application on a socket, and leaving word of where."""

import gc
import ipaddress
import logging
import socket
from contextlib import suppress

import uvicorn
from filelock import FileLock, Timeout

from memsift.api.app import create_app
from memsift.domain.errors import ConflictError, InvalidError
from memsift.services import Services
from memsift.settings import Settings

log = logging.getLogger("memsift")


def serve(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    log.setLevel(logging.INFO)
    services = Services(settings)
    try:
        lock = FileLock(settings.server_lock).acquire(timeout=1)
    except Timeout:
        raise ConflictError(f"another memsift server is using {settings.home}") from None
    with lock, _listen(settings.host, settings.port) as listener:
        host, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(host)
        if not address.is_loopback and settings.api_key is None:
            log.warning("Anyone who can reach %s can read and erase every memory; set MEMSIFT_API_KEY", host)
        reachable = ("::1" if address.version == 6 else "127.0.0.1") if address.is_unspecified else host
        url = f"http://[{reachable}]:{port}" if address.version == 6 else f"http://{reachable}:{port}"
        settings.server_file.write_text(url, "utf-8")
        log.info("Serving %s at %s", settings.home, url)
        # No access log: a query string or a path may hold the very words that are later erased.
        config = uvicorn.Config(create_app(services), access_log=False, log_config=None, timeout_graceful_shutdown=10)
        # A recall makes thousands of short-lived objects. By default, that sets off several collections.
        gc.freeze()
        gc.set_threshold(20_000)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InvalidError(f"cannot listen on {host}:{port}: {error.strerror or error}; try another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
