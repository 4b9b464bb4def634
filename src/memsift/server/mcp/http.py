"""MCP over streamable HTTP, inside the server. It keeps no sessions, so a client outlives a restart."""

from functools import cache, partial
from typing import Any

import httpx2
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from memsift.server.mcp.bank import ACTOR, Bank, current
from memsift.server.mcp.server import Server
from memsift.settings import Settings
from memsift.wire import Json, content_of

_CHECKED_ALREADY = TransportSecuritySettings(enable_dns_rebinding_protection=False)


def door(api: ASGIApp, settings: Settings, bank_id: str | None, largest_body: int) -> ASGIApp:
    """Answers one request, for one bank or, given none, for any. Its key, host and origin must have been checked."""
    server = _server(any_bank=bank_id is None, may_destroy=settings.mcp_may_destroy)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        headers.setdefault("accept", "application/json")
        usual = bank_id or headers.get("x-bank-id", "").encode("latin-1").decode(errors="replace") or settings.bank
        passed_on = {
            b"Authorization": headers.get("authorization", "").encode("latin-1"),
            b"X-Memsift-Actor": ACTOR.encode(),
        }
        server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=largest_body,
            transport_security=_CHECKED_ALREADY,
        )
        manager = server.session_manager  # Each of those calls makes a new one, which can be run once.
        transport = httpx2.ASGITransport(api)
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost", headers=passed_on) as http:
            current.set(Bank(usual, partial(_send, http), settings.mcp_may_destroy))
            async with manager.run():
                await manager.handle_request(scope, receive, send)

    return answer


@cache
def _server(*, any_bank: bool, may_destroy: bool) -> Server:
    return Server(any_bank=any_bank, may_destroy=may_destroy)


async def _send(http: httpx2.AsyncClient, method: str, path: str, body: Json | None, parameters: Json) -> Any:
    return content_of(await http.request(method, path, json=body, params=parameters))
