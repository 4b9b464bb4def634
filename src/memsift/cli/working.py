"""A worker with no server."""

import logging
import signal
import time
from contextlib import suppress

from typer import Typer

commands = Typer()
log = logging.getLogger("memsift")


@commands.command()
def worker() -> None:
    """Do background work without serving requests. On PostgreSQL, any number can run beside the servers."""
    from memsift.runtime import running
    from memsift.server.api.logs import start_logging  # Only now: the other commands need none of it.
    from memsift.services import Services
    from memsift.settings import Settings

    settings = Settings.load()
    start_logging(settings)
    services = Services(settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running(services):
        log.info("Working on %s", services.store.database.name)
        while True:
            time.sleep(3600)
    log.info("Stopped")
