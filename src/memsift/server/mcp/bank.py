"""The bank that a tool call works in, reached through the HTTP API."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any

from mcp.server.mcpserver import Resolve
from mcp.server.mcpserver.exceptions import ToolError

from memsift.domain.errors import MemsiftError, NotFoundError
from memsift.wire import Json, given, in_bank

ACTOR = "mcp"

Send = Callable[[str, str, Json | None, Json], Awaitable[Any]]
"""Takes a method, a path, a body and query parameters. Returns the reply, or raises `MemsiftError`."""


class NoBankError(ToolError):
    def __init__(self, bank_id: str) -> None:
        super().__init__(f"nothing has been stored in the bank '{bank_id}' yet")


@dataclass(frozen=True, slots=True)
class Bank:
    """Calls the API for one bank. A path that starts with `~` is inside the bank."""

    id: str
    send: Send
    may_destroy: bool

    async def get(self, path: str, /, **parameters: Any) -> Json:
        return await self._call("GET", path, None, parameters)

    async def delete(self, path: str, /, **parameters: Any) -> Json:
        return await self._call("DELETE", path, None, parameters)

    async def post(self, path: str, /, **body: Any) -> Json:
        return await self._call("POST", path, body, {})

    async def patch(self, path: str, /, **body: Any) -> Json:
        return await self._call("PATCH", path, body, {})

    async def put(self, path: str, /, **body: Any) -> Json:
        return await self._call("PUT", path, body, {})

    def require_leave(self, what: str) -> None:
        if not self.may_destroy:
            raise ToolError(f"{what} can destroy data, so it is off until the operator sets MEMSIFT_MCP_TOOLS=all")

    async def _call(self, method: str, path: str, body: Json | None, parameters: Json) -> Json:
        try:
            reply = await self.send(method, in_bank(self.id, path), body and given(body), given(parameters))
        except MemsiftError as error:
            is_new = isinstance(error, NotFoundError) and error.is_for("Bank", self.id)
            raise (NoBankError(self.id) if is_new else ToolError(str(error))) from error
        return _lean(reply)


def _lean(reply: Json) -> Json:
    """Drop a reply's nulls, since a model pays for every token that it reads."""

    def inner(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inner, node))
        return _lean(node) if isinstance(node, dict) else node

    return {name: inner(value) for name, value in given(reply).items()}


current: ContextVar[Bank] = ContextVar("bank")


async def _current() -> Bank:
    return current.get()


InBank = Annotated[Bank, Resolve(_current)]
"""A tool's parameter that the SDK fills in, and leaves out of the tool's schema."""
