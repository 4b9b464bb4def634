"""Requests to any route of the HTTP API."""

import time
from typing import TYPE_CHECKING, Any

from memsift.domain.errors import InvalidError, MemsiftError
from memsift.wire import Json, content_of, given, in_bank, segment

if TYPE_CHECKING:
    import httpx2

MOST_LISTED = 100_000


class Client:
    """A path that starts with `~` is inside the bank. What is None is not sent."""

    def __init__(self, http: "httpx2.Client", bank: str, url: str | None) -> None:
        if "/" in bank or not bank.strip():
            raise InvalidError("bank: its name must not be blank or hold a slash")
        self.bank, self.url = bank, url
        self._http = http

    def get(self, path: str, **parameters: Any) -> Any:
        return self.send("GET", path, None, **parameters)

    def post(self, path: str, /, **body: Any) -> Any:
        return self.send("POST", path, given(body))

    def send(self, method: str, path: str, body: Any = None, **parameters: Any) -> Any:
        return content_of(self.request(method, path, json=body, params=given(parameters)))

    def request(self, method: str, path: str, *, may_fail: bool = False, **options: Any) -> "httpx2.Response":
        """For what is not JSON. The options are those of httpx."""
        import httpx2

        if self._http.is_closed:
            raise MemsiftError("this Memsift is closed")
        try:
            reply = self._http.request(method, in_bank(self.bank, path), **options)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise MemsiftError(f"cannot reach the server at {self.url}: {error}") from None
        except UnicodeError:
            raise InvalidError("the text is not valid Unicode; is it in this terminal's encoding?") from None
        if reply.is_error and not may_fail:
            content_of(reply)
        return reply

    def memories_of(self, document_id: str, *, only_latest: bool) -> list[Json]:
        """In any state, oldest first. With `only_latest`, those that the document's last retain made or changed."""
        window = {}
        if only_latest:
            [event] = self.get(f"~/documents/{segment(document_id)}/history", limit=1)["items"]
            window = {"time_field": "updated_at", "start_date": event["created_at"]}
        listed = self.get("~/memories/list", document_id=document_id, state="all", limit=MOST_LISTED, **window)
        return list(reversed(listed["items"]))

    def finish(self, operation_id: str) -> None:
        while (operation := self.get(f"~/operations/{operation_id}"))["status"] in ("pending", "processing"):
            time.sleep(0.1)
        if operation["status"] != "completed":
            raise MemsiftError(f"operation {operation_id} is {operation['status']}: {operation.get('error_message')}")
