"""MCP over standard input and output, for a client that starts memsift itself."""

from collections.abc import Callable
from typing import Any

from anyio import to_thread

from memsift.server.mcp.bank import Bank, current
from memsift.server.mcp.server import Server
from memsift.wire import Json


def serve(request: Callable[..., Any], bank_id: str, *, may_destroy: bool) -> None:
    """Serve MCP. `request` takes a method, a path, a body and query parameters, and blocks for the reply."""

    async def send(method: str, path: str, body: Json | None, parameters: Json) -> Any:
        return await to_thread.run_sync(lambda: request(method, path, body, **parameters))

    current.set(Bank(bank_id, send, may_destroy))
    Server(any_bank=False, may_destroy=may_destroy).run("stdio")
