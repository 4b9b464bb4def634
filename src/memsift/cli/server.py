"""Running the server or a worker. The server's flags are made from the settings, so that each is declared once."""

import inspect
import logging
import signal
import time
from contextlib import suppress
from typing import Annotated, Any, get_args

from pydantic import SecretStr
from typer import Option, Typer

from memsift.cli.client import connect
from memsift.cli.output import say
from memsift.settings import Settings

commands = Typer()
log = logging.getLogger("memsift")

_FOR_CLIENTS = ("url", "bank")


@commands.command()
def serve(**flags: Any) -> None:
    """Start the server."""
    settings = Settings.load(**flags)
    from memsift.server.api import server  # Only now: the other commands need none of it.

    server.serve(settings)


@commands.command()
def start_afresh() -> None:
    """Confirm that the new store is intentional, and clear the lost-store warning. Nothing is deleted."""
    with connect(None, alarm=False) as api:
        api.post("/v1/default/start-afresh")
    say("This store is now the one in use. Earlier backups stay until newer ones take their place.")


@commands.command()
def worker() -> None:
    """Do background work without serving requests. On PostgreSQL, any number can run beside the servers."""
    from memsift.runtime import running
    from memsift.server.api.logs import start_logging  # Only now: the other commands need none of it.
    from memsift.services import Services

    settings = Settings.load()
    start_logging(settings)
    services = Services(settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running(services):
        log.info("Working on %s", services.store.database.name)
        while True:
            time.sleep(3600)
    log.info("Stopped")


def is_flag(name: str) -> bool:
    """Secrets are not flags: every user of the machine can read a command line."""
    return name not in _FOR_CLIENTS and SecretStr not in get_args(Settings.model_fields[name].annotation)


def _flag(name: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    default = False if field.default_factory or field.default in (None, [], False) else str(field.default)
    kind = bool if field.annotation is bool else str
    metavar = "N" if field.annotation in (int, float) else name.rpartition("_")[2].upper()
    option = Option(help=field.description, show_default=default, metavar=metavar)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


_FLAGS = [_flag(name) for name in Settings.model_fields if is_flag(name)]
serve.__signature__ = inspect.Signature(_FLAGS)  # type: ignore[attr-defined]
serve.__annotations__ = {flag.name: flag.annotation for flag in _FLAGS}
