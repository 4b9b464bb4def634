"""The checks on every request: its key, the size limits, and the cleaning of its text."""

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.routing import Match
from starlette.types import Scope

from memsift.server.api import access
from memsift.text.normalize import clean

LARGEST_BODY = 64 * 1024 * 1024
DEEPEST_JSON = 64
_SMALL_BODY = 100_000
BANKS = access.BANKS
_SLASH_IN_BANK = re.compile(f"{BANKS}/[^/]*%2f".encode(), re.IGNORECASE)


class GuardedRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            size, blocks = 0, []
            _limit(int(self.headers.get("content-length", 0)))
            async for block in self.stream():
                _limit(size := size + len(block))
                blocks.append(block)
            self._body = b"".join(blocks)
        return self._body

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            body = await self.body()
            self._json = _parse(body) if len(body) < _SMALL_BODY else await to_thread.run_sync(_parse, body)
        return self._json


class GuardedRoute(APIRoute):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """An escaped slash is part of an id: `notes%2Fhistory` is a document, not the history of `notes`."""
        sent = scope.get("raw_path") or b""
        if b"%2f" in sent.lower() and not sent.endswith(self.path.rpartition("}")[2].encode()):
            return Match.NONE, {}
        return super().matches(scope)

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()
        parameters, fields = self._known_names()
        check_key = access.guard(self.path)

        async def guarded(request: Request) -> Response:
            await check_key(request)
            if _SLASH_IN_BANK.match(request.scope.get("raw_path") or b""):
                raise HTTPException(400, "bank_id: it must not hold a slash")
            request = GuardedRequest(request.scope, request.receive)
            response = await handle(request)
            body = getattr(request, "_json", None)
            unknown_fields = body.keys() - fields if fields and isinstance(body, dict) else set()
            if ignored := sorted({*request.query_params.keys() - parameters, *unknown_fields})[:20]:
                response.headers["X-Ignored-Params"] = ", ".join(quote(name[:50]) for name in ignored)
            return response

        return guarded

    def _known_names(self) -> tuple[set[str], set[str]]:
        dependants, parameters = [self.dependant], set()
        while dependants:
            dependant = dependants.pop()
            parameters |= {parameter.alias for parameter in dependant.query_params}
            dependants += dependant.dependencies
        models = [parameter.field_info.annotation for parameter in self.dependant.body_params]
        return parameters, {
            f.alias or name for model in models for name, f in getattr(model, "model_fields", {}).items()
        }


def router(prefix: str = f"{BANKS}/{{bank_id}}", *, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=GuardedRoute)


def _limit(size: int) -> None:
    if size > LARGEST_BODY:
        raise HTTPException(413, f"body: it may be at most {LARGEST_BODY >> 20} MB")


def _parse(body: bytes) -> Any:
    try:
        return _cleaned(json.loads(body), DEEPEST_JSON)
    except RecursionError:
        raise HTTPException(413, f"body: JSON may be nested at most {DEEPEST_JSON} deep") from None
    except UnicodeDecodeError:
        raise HTTPException(400, "body: it must be UTF-8") from None


def _cleaned(node: Any, room: int) -> Any:
    if isinstance(node, str):
        return clean(node)
    if not isinstance(node, list | dict):
        return node
    if room == 0:
        raise RecursionError
    if isinstance(node, list):
        return [_cleaned(value, room - 1) for value in node]
    return {clean(name): _cleaned(value, room - 1) for name, value in node.items()}
