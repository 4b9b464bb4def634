"""The command line's connection."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memsift.cli.output import say
from memsift.client.requests import Client
from memsift.domain.errors import MemsiftError


@contextmanager
def connect(
    bank: str | None, actor: str | None = None, *, project: str | None = None, alarm: bool = True
) -> Iterator[Client]:
    """`actor` is recorded in the audit trail; by default the logged-in user. `alarm` warns of a lost store."""
    from memsift.client.memsift import Memsift  # Imported here, so that `--help` loads none of it.

    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("memsift").setLevel(logging.INFO)
    with Memsift(actor=actor, background=False) as memsift:
        api = memsift.client(bank, project)
        if alarm:
            warn_of_lost_store(api)
        yield api


def warn_of_lost_store(api: Client) -> None:
    """Ignores other errors, which the command's own request will report."""
    with suppress(MemsiftError, ValueError, LookupError, TypeError):
        health = api.request("GET", "/health", may_fail=True).json()
        if health["store"]["lost"]:
            say((health["warning"], "bold red"), aside=True)
