"""The key that a request carries, and what each route asks of it."""

from collections.abc import Awaitable, Callable
from typing import Literal

from anyio import to_thread
from fastapi import HTTPException, Request

from memsift.curate import keys
from memsift.domain.access import OWNER, Grant, Level
from memsift.server.api.shapes import read_chunk_id
from memsift.services import Services
from memsift.transfer.exporting import exported_bank

BANKS = "/v1/default/banks"

_BY_METHOD: dict[str, Level] = {"GET": "read", "HEAD": "read", "DELETE": "admin"}
_EXCEPTIONS: dict[str, Level | Literal["any"]] = {
    # These reveal nothing about a bank that the key has no access to.
    "GET /openapi.json": "any",
    "GET /v1/default/status": "any",
    "GET /v1/bank-template-schema": "any",
    f"GET {BANKS}": "any",
    # Each tool calls the API with the same key, and is checked there.
    **{f"{method} /mcp{end}": "any" for method in ("GET", "POST", "DELETE") for end in ("", "/")},
    **{f"{method} /mcp/{{bank_id}}{end}": "read" for method in ("GET", "POST", "DELETE") for end in ("", "/")},
    # Questions that need a body.
    "POST ~/memories/recall": "read",
    "POST ~/memories/recall/explain": "read",
    "POST ~/sources/search": "read",
    "POST ~/reflect": "read",
    "POST ~/agent/briefing": "read",
    "POST ~/agent/check-notes": "read",
    "POST ~/doctor": "read",
    "POST ~/hermes/doctor": "read",
    "POST ~/verify": "read",
    "POST ~/memories/dry-run-extract": "read",
    "POST ~/mental-models/{mental_model_id}/dry-run-refresh": "read",
    "POST ~/prompts/preview": "read",
    "POST ~/consolidation-strategies/preview": "read",
    "POST ~/transfer/export": "read",
    "POST ~/document-transfer/export": "read",
    # An agent's everyday work. A retain can replace a document, so forbidding its deletion would protect nothing.
    "DELETE ~/documents/{document_id:path}": "write",
    "DELETE ~/operations/{operation_id}": "write",
    "DELETE ~/checks/{check_id}": "write",
    "DELETE ~/mental-models/{mental_model_id}": "write",
    "DELETE ~/directives/{directive_id}": "write",
    # These set the rules, make banks, or cannot be undone.
    "PATCH ~/config": "admin",
    "POST ~/erase": "admin",
    "POST ~/clone": "admin",
    "POST ~/import": "admin",
    "POST ~/transfer/import": "admin",
    "POST ~/document-transfer": "admin",
    "GET /v1/default/backups": "admin",
}


async def keyring(services: Services) -> keys.Keyring:
    return keys.cached_keyring(services) or await to_thread.run_sync(keys.keyring, services)


def guard(path: str) -> Callable[[Request], Awaitable[None]]:
    """Build the access check for a route. The check leaves the caller's grant in the request's state."""
    route = path.replace(f"{BANKS}/{{bank_id}}", "~")

    async def check(request: Request) -> None:
        request.state.grant = grant = await _authenticate(request)
        if grant is OWNER or (level := _level(request.method, route)) == "any":
            return
        for bank_id in await _banks(request, route):
            if not grant.allows(bank_id, level):
                where = "all banks" if bank_id is None else f"the bank '{bank_id}'"
                raise HTTPException(403, f"the key '{grant.name}' lacks {level} access to {where}")

    return check


async def _authenticate(request: Request) -> Grant:
    known = await keyring(request.app.state.services)
    if not known.is_locked:
        return OWNER
    given = request.headers.get("authorization", "").encode("latin-1").decode(errors="replace")
    given = given[7:] if given.lower().startswith("bearer ") else given
    if grant := known.grant_for(given.strip()):
        return grant
    raise HTTPException(401, "the API key is missing, wrong or revoked", {"WWW-Authenticate": "Bearer"})


def _level(method: str, route: str) -> Level | Literal["any"]:
    if route.startswith("~/webhooks"):  # They send memories elsewhere, and their addresses are often secrets.
        return "admin"
    return _EXCEPTIONS.get(f"{method} {route}") or _BY_METHOD.get(method, "write" if route[0] == "~" else "admin")


async def _banks(request: Request, route: str) -> list[str | None]:
    """Every bank that a request reaches. None is any bank, or the store as a whole."""
    named, query = request.path_params, request.query_params
    if route == "/v1/default/chunks/{chunk_id:path}":
        return [read_chunk_id(named["chunk_id"])[0]]
    if route == "/v1/default/files/download/{key:path}":
        operation_id = named["key"].removeprefix("exports/")
        return [await to_thread.run_sync(exported_bank, request.app.state.services, operation_id)]
    targets: list[str | None] = [target or None for target in query.getlist("target_bank_id")]
    if route == "~/transfer/import" and not targets and query.get("mode") != "merge":
        targets = [None]  # The archive names its own.
    return [named.get("bank_id"), *targets]
