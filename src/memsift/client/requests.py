"""Requests to the HTTP API. The bank handle, the command line and MCP all build theirs here."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

from memsift.domain.errors import STATUSES, InvalidError, MemsiftError
from memsift.domain.json import Json

if TYPE_CHECKING:
    import httpx2

    from memsift.client.connection import Connection, HomeConnection


BANKS = "/v1/default/banks"
EVERY_EXAMPLE = 1_000_000
MOST_LISTED = 100_000


class Client:
    """One bank's routes, with the API's own JSON for replies. Keyword arguments are fields of the request.

    A path that starts with `~` is inside the bank. What is None is not sent. With a `project`, it stores in
    that project, and finds only its memories and those in none.
    """

    def __init__(self, connection: "Connection | HomeConnection", bank: str, project: str | None = None) -> None:
        # The API's router decodes a slash before it matches, so one would lead to another route.
        if "/" in bank or not bank.strip():
            raise InvalidError("bank: its name must not be blank or hold a slash")
        self.connection, self.bank, self.project = connection, bank, project

    @property
    def url(self) -> str | None:
        """The server's, or None if the store is opened in this process."""
        return self.connection.url

    def get(self, path: str, /, **parameters: Any) -> Json:
        return self.send("GET", path, None, **parameters)

    def delete(self, path: str, /, **parameters: Any) -> Json:
        return self.send("DELETE", path, None, **parameters)

    def post(self, path: str, /, **body: Any) -> Json:
        return self.send("POST", path, given(body))

    def patch(self, path: str, /, **body: Any) -> Json:
        return self.send("PATCH", path, given(body))

    def send(self, method: str, path: str, body: Any = None, **parameters: Any) -> Json:
        content: Json = _content(self.request(method, path, json=body, params=given(parameters)))
        return content

    def request(self, method: str, path: str, *, may_fail: bool = False, **options: Any) -> "httpx2.Response":
        """For what is not JSON. The options are those of httpx. A refusal is raised as the server's own error."""
        path = f"{BANKS}/{segment(self.bank)}{path[1:]}" if path.startswith("~") else path
        reply = self.connection.request(method, path, **options)
        if not reply.is_success and not may_fail:
            raise _refusal(reply)
        return reply

    def retain(
        self,
        content: str,
        *,
        document_id: str | None = None,
        append: bool = False,
        owner: str | None = None,
        wait: bool = True,
        **item: Any,
    ) -> Json:
        """The reply also has the `document_id` and, after a `wait`, the `memories` that were made or added to."""
        append, document_id = append and bool(document_id), document_id or str(uuid4())
        item |= {"content": content, "document_id": document_id, "update_mode": "append" if append else "replace"}
        item["project"] = self.project or None
        if owner:
            item["metadata"] = {**(item.get("metadata") or {}), "user_id": owner}
        reply = self.send("POST", "~/memories", {"items": [given(item)], "async": not wait})
        made = self._memories_of(document_id, only_latest=append) if wait else []
        return reply | {"document_id": document_id, "memories": made}

    def recall(self, query: str, **options: Any) -> Json:
        return self.post("~/memories/recall", query=query, project=self.project, **options)

    def search(self, query: str, **options: Any) -> Json:
        return self.post("~/sources/search", query=query, project=self.project, **options)

    def ask(self, question: str, *, cite: bool = True, **options: Any) -> Json:
        include: Json | None = {"facts": {}} if cite else None
        return self.post("~/reflect", query=question, project=self.project, include=include, **options)

    def memories(self, **filters: Any) -> Json:
        return self.get("~/memories/list", project=self.project, **filters)

    def why(self, memory_id: str) -> Json:
        return self.get(f"{self._path_in_project(memory_id)}/why")

    def correct(self, memory_id: str, text: str, **options: Any) -> Json:
        return self.post(f"{self._path_in_project(memory_id)}/correct", text=text, **options)

    def update(self, memory_id: str, **change: Any) -> Json:
        return self.patch(self._path_in_project(memory_id), **change)

    def invalidate(self, memory_id: str, reason: str | None = None) -> Json:
        return self.update(memory_id, state="invalidated", reason=reason)

    def restore(self, memory_id: str, reason: str | None = None) -> Json:
        return self.update(memory_id, state="valid", reason=reason)

    def undo(self, action_id: str | None = None) -> Json:
        return self.post("~/undo", action_id=action_id)

    def erase(self, **options: Any) -> Json:
        return self.post("~/erase", **options)

    def verify(self, action_id: str | None = None, **expected: Any) -> Json:
        return self.post("~/verify", action_id=action_id, **expected)

    def audit(self, **options: Any) -> Json:
        return self.post("~/audit", **options)

    def clean(self, **options: Any) -> Json:
        return self.post("~/clean", **options)

    def status(self) -> Json:
        return self.get("/v1/default/status")

    def finish(self, operation_id: str) -> Json:
        """Wait for an operation to complete, and return it."""
        while (operation := self.get(f"~/operations/{operation_id}"))["status"] in ("pending", "processing"):
            time.sleep(0.1)
        if operation["status"] != "completed":
            raise MemsiftError(f"operation {operation_id} is {operation['status']}: {operation.get('error_message')}")
        return operation

    def _path_in_project(self, memory_id: str) -> str:
        path = memory_path(memory_id)
        if self.project is not None and self.get(path)["project"] not in (None, self.project):
            raise InvalidError("the memory belongs to another project")
        return path

    def _memories_of(self, document_id: str, *, only_latest: bool) -> list[Json]:
        """In any state, oldest first. With `only_latest`, those that the document's last retain made or changed."""
        window = {}
        if only_latest:
            [event] = self.get(f"{document_path(document_id)}/history", limit=1)["items"]
            window = {"time_field": "updated_at", "start_date": event["created_at"]}
        return list(reversed(self.memories(document_id=document_id, state="all", limit=MOST_LISTED, **window)["items"]))


def segment(name: str) -> str:
    """A name as one step of a path."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def memory_path(memory_id: str) -> str:
    return f"~/memories/{segment(memory_id)}"


def document_path(document_id: str) -> str:
    return f"~/documents/{segment(document_id)}"


def given(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def only(tags: Sequence[str] | None, owner: str | None) -> Json:
    """The filter for one owner's memories that have all these tags."""
    return {"tags": tags or None, "tags_match": "all_strict", "owner": owner}


def _content(reply: "httpx2.Response") -> Any:
    try:
        return reply.json()
    except ValueError:
        address = f"{reply.url.scheme}://{reply.url.netloc.decode()}"
        raise MemsiftError(f"{address} answered {reply.status_code}, and not with JSON") from None


def _refusal(reply: "httpx2.Response") -> MemsiftError:
    content = _content(reply)
    detail = content.get("detail", content) if isinstance(content, dict) else content
    if isinstance(detail, list) and all(isinstance(each, dict) and each.keys() >= {"loc", "msg"} for each in detail):
        detail = "; ".join(f"{each['loc'][-1]}: {each['msg'].removeprefix('Value error, ')}" for each in detail)
    return next((kind for kind, statuses in STATUSES.items() if reply.status_code in statuses), MemsiftError)(detail)
