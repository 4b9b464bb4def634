"""Reaching an OpenAI-compatible server."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import httpx2

from memsift.domain.access import LOOPBACK

_CONNECT_SECONDS = 10


class Route:
    """One path under a base URL. The URL may end in that path already, and may have a query."""

    def __init__(self, base_url: str, path: str, key: str | None, seconds: float) -> None:
        base, mark, query = base_url.partition("?")
        self._url = f"{base.rstrip('/').removesuffix(path)}{path}{mark}{query}"
        self._key, self._seconds = key, seconds

    @contextmanager
    def post(self, body: dict[str, Any]) -> Iterator[httpx2.Response]:
        """The reply, not yet read. Raises `httpx2.HTTPError`."""
        with self._client.stream("POST", self._url, json=body) as reply:
            yield reply

    @cached_property
    def _client(self) -> httpx2.Client:
        try:
            return httpx2.Client(
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=httpx2.Timeout(self._seconds, connect=min(_CONNECT_SECONDS, self._seconds)),
                # A proxy is for remote hosts, and could not reach this machine's own.
                trust_env=httpx2.URL(self._url).host not in LOOPBACK,
            )
        except httpx2.InvalidURL as error:
            raise httpx2.ConnectError("the URL is not valid") from error
        except (ImportError, ValueError) as error:  # The environment names an unsupported kind of proxy.
            raise httpx2.ProxyError("the proxy cannot be used") from error
