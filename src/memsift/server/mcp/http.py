"""MCP over streamable HTTP, inside the server. It keeps no sessions, so a client outlives a restart."""

import re
from contextlib import closing
from functools import cache

from anyio import from_thread
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from memsift.client.connection import AsgiTransport, Connection
from memsift.client.requests import Client
from memsift.server.mcp.server import ACTOR, McpServer
from memsift.server.mcp.tools.arguments import current_bank
from memsift.settings import Settings

_CHECKED_ALREADY = TransportSecuritySettings(enable_dns_rebinding_protection=False)


def door(api: ASGIApp, settings: Settings, bank_id: str | None, largest_body: int) -> ASGIApp:
    """Answers one request, for one bank or, given none, for any. Its key, host and origin must have been checked."""
    server = _server(any_bank=bank_id is None, may_destroy=settings.mcp_may_destroy)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        headers.setdefault("accept", "application/json")
        usual = bank_id or _header(headers, "x-bank-id") or settings.bank
        key = re.sub("(?i)^bearer ", "", _header(headers, "authorization"))
        server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=largest_body,
            transport_security=_CHECKED_ALREADY,
        )
        manager = server.session_manager  # Each of those calls makes a new one, which can be run once.
        with closing(Connection(None, key, actor=ACTOR, transport=AsgiTransport(api, from_thread.run))) as connection:
            current_bank.set(Client(connection, usual, _header(headers, "x-memsift-project") or None))
            async with manager.run():
                await manager.handle_request(scope, receive, send)

    return answer


def _header(headers: MutableHeaders, name: str) -> str:
    return headers.get(name, "").encode("latin-1").decode(errors="replace")


@cache
def _server(*, any_bank: bool, may_destroy: bool) -> McpServer:
    return McpServer(any_bank=any_bank, may_destroy=may_destroy)
