"""Reading a bank of a running Hindsight. Only GET requests are sent, so nothing there can change."""

from collections.abc import Iterator
from typing import Any, Self

from memsift.client.connection import Connection
from memsift.client.requests import BANKS, Client
from memsift.domain.errors import AccessError, InvalidError, MemsiftError, NotFoundError
from memsift.domain.json import Json

_PAGE = 500
_TIMEOUT_SECONDS = 120


class LiveBank:
    """One Hindsight bank, used as a context manager. Paths are relative to the bank, such as `/config`."""

    def __init__(self, url: str, bank_id: str, api_key: str | None = None) -> None:
        if BANKS in url:
            raise InvalidError(f"end the URL before {BANKS}, and name the bank with --bank")
        self._api = Client(Connection(url, api_key, timeout=_TIMEOUT_SECONDS), bank_id)
        self.bank_id, self.url = bank_id, self._api.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._api.connection.close()

    def get(self, path: str, **parameters: Any) -> Json:
        try:
            content = self._api.get(f"~{path}", **parameters)
        except AccessError:
            raise AccessError(f"{self.url} refused: its API key is missing or wrong") from None
        if not isinstance(content, dict):
            raise self._unexpected(path)
        return content

    def offers(self, path: str) -> bool:
        """Whether the server offers a route, since some can be turned off."""
        try:
            self.get(path)
        except (AccessError, NotFoundError):
            return False
        return True

    def rows(self, path: str, name: str = "items", page: int = _PAGE, **parameters: Any) -> Iterator[Json]:
        """Every row of a paged list. `name` is the array's field; a server may send fewer rows than were asked for."""
        offset = 0
        while True:
            reply = self.get(path, limit=page, offset=offset, **parameters)
            rows, total = reply.get(name), reply.get("total", 0)
            if not (isinstance(rows, list) and isinstance(total, int) and all(isinstance(row, dict) for row in rows)):
                raise self._unexpected(path)
            yield from rows
            offset += len(rows)
            if not rows or offset >= total:
                return

    def memories(self) -> list[Json]:
        """All valid and invalidated memories, deduplicated: a write between two pages can repeat a row."""
        try:
            listed = [*self.rows("/memories/list"), *self.rows("/memories/list", state="invalidated")]
        except NotFoundError as error:
            raise NotFoundError(f"{self.url} answered: {error}. Banks there include: {self._bank_names()}") from None
        return list({str(row.get("id")): row for row in listed}.values())

    def _bank_names(self) -> str:
        try:
            return ", ".join(bank["bank_id"] for bank in self._api.get(BANKS, limit=20)["banks"]) or "none"
        except (NotFoundError, LookupError, TypeError):
            raise self._unexpected(BANKS) from None

    def _unexpected(self, path: str) -> MemsiftError:
        return MemsiftError(f"{self.url} did not answer {path} as Hindsight's API does")
