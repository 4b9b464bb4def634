"""The Python API's entry point."""

import getpass
import os
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from pydantic import SecretStr

from memsift.client.requests import Client
from memsift.client.transports import open_http
from memsift.domain.errors import InvalidError
from memsift.settings import Settings
from memsift.wire import BANKS

if TYPE_CHECKING:
    import httpx2

    from memsift.client.bank import Bank


class Memsift:
    """A connection to a store of memories. Threads may share it.

    With `url`, it talks to that server. With `home`, it talks to the server that is running on that folder, or else
    opens the store in this process. With neither, it follows the settings, as the command line does.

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
        if url is not None:  # The key in this machine's memsift.toml is not for another server.
            key = api_key or os.environ.get("MEMSIFT_API_KEY")
            settings = settings.model_copy(update={"url": url, "api_key": SecretStr(key) if key else None})
        elif home is not None:
            settings = settings.model_copy(update={"url": None})
        self._default_bank = settings.bank
        self._http, self.url = open_http(settings, transport, brief=not background)
        self._http.headers["X-Memsift-Actor"] = quote(actor or _user())
        self._close = weakref.finalize(self, self._http.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Work that is unfinished is stored, and goes on when the store is next opened."""
        self._close()

    def bank(self, name: str | None = None) -> "Bank":
        """The first `retain` creates it."""
        from memsift.client.bank import Bank  # Its records take as long to load as a whole command may.

        return Bank(self.client(name), keeps_open=self)

    def banks(self) -> list[str]:
        return [bank["bank_id"] for bank in self.client().get(BANKS)["banks"]]

    def client(self, bank: str | None = None) -> Client:
        """For the routes that have no method here."""
        return Client(self._http, self._default_bank if bank is None else bank, self.url)


def _user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()[:30]
    return "python"
