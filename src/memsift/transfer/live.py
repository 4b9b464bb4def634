"""Reading a bank of a running Hindsight. Only GET requests are sent, so nothing there can change."""

from collections.abc import Iterator
from types import TracebackType
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2

from memsift.domain.errors import MemsiftError
from memsift.wire import BANKS, Json, segment

_PAGE = 500
_TIMEOUT_SECONDS = 120


class LiveError(MemsiftError):
    """The other server cannot be reached, refuses, or is not a Hindsight."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class LiveBank:
    """A client for one Hindsight bank, used as a context manager. Paths are relative to the bank, such as `/config`."""

    def __init__(self, url: str, bank_id: str, api_key: str | None = None) -> None:
        self.bank_id = bank_id
        url = url if "://" in url else f"http://{url}"
        if BANKS in url:
            raise LiveError(f"end the URL before {BANKS}, and name the bank with --bank")
        self._banks = url.rstrip("/") + BANKS
        try:
            address = urlsplit(url)
            self._where = address.netloc.rpartition("@")[2]  # A message must not repeat a password in the URL.
            self._http = httpx2.Client(
                headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
                timeout=httpx2.Timeout(_TIMEOUT_SECONDS, connect=10),
                trust_env=address.hostname not in ("127.0.0.1", "localhost", "::1"),  # No proxy can reach our loopback.
            )
        except (ValueError, httpx2.InvalidURL):
            raise LiveError("expected a URL such as http://localhost:8888, and an API key in ASCII") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self._http.close()

    def get(self, path: str, **parameters: Any) -> Json:
        return self._get(f"{self._banks}/{segment(self.bank_id)}{path}", parameters)

    def _get(self, url: str, parameters: Json) -> Json:
        try:
            reply = self._http.get(url, params=parameters)
            content = reply.json()
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise LiveError(f"cannot reach {self._where}: {error}") from None
        except ValueError:
            content = None
        status = reply.status_code
        if not isinstance(content, dict):
            raise LiveError(f"{self._where} answered {status}, and not as Hindsight's API does", status)
        if not reply.is_success:
            cause = "its API key is missing or wrong" if status in (401, 403) else str(content.get("detail"))[:300]
            raise LiveError(f"{self._where} answered {status}: {cause}", status)
        return content

    def offers(self, path: str) -> bool:
        """Whether the server offers a route, since some can be turned off."""
        try:
            self.get(path)
        except LiveError as error:
            if error.status not in (403, 404):
                raise
            return False
        return True

    def rows(self, path: str, name: str = "items", page: int = _PAGE, **parameters: Any) -> Iterator[Json]:
        """Every row of a paged list. `name` is the array's field; a server may send fewer rows than were asked for."""
        offset = 0
        while True:
            reply = self.get(path, limit=page, offset=offset, **parameters)
            rows, total = reply.get(name), reply.get("total", 0)
            if not (isinstance(rows, list) and isinstance(total, int) and all(isinstance(row, dict) for row in rows)):
                raise LiveError(f"{self._where} did not answer {path} as Hindsight's API does")
            yield from rows
            offset += len(rows)
            if not rows or offset >= total:
                return

    def memories(self) -> list[Json]:
        """All valid and invalidated memories, deduplicated: a write between two pages can repeat a row."""
        try:
            listed = [*self.rows("/memories/list"), *self.rows("/memories/list", state="invalidated")]
        except LiveError as error:
            if error.status != 404:
                raise
            raise LiveError(f"{error}. Banks there include: {self._bank_names() or 'none'}", error.status) from None
        return list({str(row.get("id")): row for row in listed}.values())

    def _bank_names(self) -> str:
        banks = self._get(self._banks, {"limit": 20}).get("banks")
        listed = banks if isinstance(banks, list) else []
        return ", ".join(str(bank.get("bank_id")) for bank in listed if isinstance(bank, dict))
