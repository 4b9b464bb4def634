"""The Python API's entry point."""

import getpass
import os
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from memsift.client.connection import Connection, HomeConnection
from memsift.client.requests import BANKS, Client
from memsift.domain.errors import InvalidError
from memsift.settings import Settings

if TYPE_CHECKING:
    import httpx2

    from memsift.client.bank import Bank


class Memsift:
    """A connection to a store of memories. Threads may share it.

    With `url`, it talks to that server. With `home`, it talks to the server that is running on that folder, or else
    opens the store in this process; it looks again at each call. With neither, it follows the settings, as the command
    line does.

    `actor` is who the audit trail names; by default the user who is logged in. `transport` is httpx's, for tests and
    Unix sockets. `background=False` leaves an LLM's deferred work to a later process, for a program that soon exits.
    """

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        url: str | None = None,
        api_key: str | None = None,
        actor: str | None = None,
        transport: "httpx2.BaseTransport | None" = None,
        background: bool = True,
    ) -> None:
        if home is not None and url is not None:
            raise InvalidError("give either home or url, not both")
        settings = Settings.load(home=home, api_key=api_key)
        actor = actor or _user()
        key = settings.api_key.get_secret_value() if settings.api_key else None
        if url is not None:  # The key in this machine's memsift.toml is not for another server.
            key = api_key or os.environ.get("MEMSIFT_API_KEY")
        elif home is None:
            url = settings.url
        self._default_bank = settings.bank
        self._connection = (
            Connection(url, key, actor=actor, transport=transport)
            if url or transport
            else HomeConnection(settings, key, actor=actor, brief=not background)
        )
        self._close = weakref.finalize(self, self._connection.close)

    @property
    def url(self) -> str | None:
        """The server's, or None if the store is opened in this process."""
        return self._connection.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Work that is unfinished is stored, and goes on when the store is next opened."""
        self._close()

    def bank(self, name: str | None = None, *, project: str | None = None) -> "Bank":
        """The first `retain` creates it. With a `project`, other projects' memories are out of sight."""
        from memsift.client.bank import Bank  # Only now: commands need none of its records.

        return Bank(self.client(name, project), keeps_open=self)

    def banks(self) -> list[str]:
        return [bank["bank_id"] for bank in self.client().get(BANKS)["banks"]]

    def client(self, bank: str | None = None, project: str | None = None) -> Client:
        """For whole replies as JSON, and for the routes that a `Bank` has no method for."""
        return Client(self._connection, self._default_bank if bank is None else bank, project)


def _user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()[:30]
    return "python"
