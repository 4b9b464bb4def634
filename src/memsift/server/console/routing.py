"""The console's route table, and the checks on every request: sign-in, access and size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl

from anyio import to_thread
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import Response

from memsift.curate import keys
from memsift.domain.access import OWNER, Level
from memsift.domain.errors import MemsiftError, TooLargeError, status_of
from memsift.server.console.visit import Visit, link
from memsift.text.normalize import clean

Handler = Callable[[Visit], Response]
Need = Level | Literal["any key", "nothing"]
"""A level applies to the bank in the path, or else to the store as a whole."""

BANK = "/banks/{bank_id}"
LARGEST_FORM = 4 * 1024 * 1024
MOST_FIELDS = 20_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
        "trusted-types own-page"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",  # An erased memory must not live on in the browser's cache.
}


@dataclass(frozen=True, slots=True)
class ConsoleRoute:
    method: str
    path: str
    need: Need
    handle: Handler

    async def serve(self, request: Request) -> Response:
        visit = Visit(request)
        try:
            response = await to_thread.run_sync(self._refusal, visit)
            if response is None:
                visit.fields = _fields(await _body(request) if self.method == "POST" else request.scope["query_string"])
                response = await to_thread.run_sync(self.handle, visit)
        except MemsiftError as error:
            response = await to_thread.run_sync(visit.problem, status_of(error), str(error))
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def _refusal(self, visit: Visit) -> Response | None:
        if self.need == "nothing":
            return None
        services = visit.services
        visit.grant = keys.session_grant(services, visit.token) if keys.keys_required(services) else OWNER
        if visit.grant is None and self.method == "GET":
            return visit.go(link("/sign-in", next=visit.varied(said=visit.request.query_params.get("said"))))
        if visit.grant is None:
            return visit.problem(401, "You are signed out. Reload the page to sign in again.")
        if visit.bank_id and not visit.may("read"):
            return visit.problem(403, "You are signed in, but your key is not for this bank.")
        if self.need != "any key" and not visit.may(self.need):
            return visit.problem(403, "Your key does not allow this.")
        return None


ROUTES: list[ConsoleRoute] = []


def page(path: str, need: Need = "read") -> Callable[[Handler], Handler]:
    return _declaring("GET", path, need)


def action(path: str, need: Need) -> Callable[[Handler], Handler]:
    return _declaring("POST", path, need)


def _declaring(method: str, path: str, need: Need) -> Callable[[Handler], Handler]:
    def declare(handle: Handler) -> Handler:
        ROUTES.append(ConsoleRoute(method, path, need, handle))
        return handle

    return declare


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > LARGEST_FORM:
            raise TooLargeError(f"a form may hold at most {LARGEST_FORM >> 20} MB")
    return bytes(body)


def _fields(encoded: bytes) -> ImmutableMultiDict[str, str]:
    try:
        pairs = parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True, max_num_fields=MOST_FIELDS)
    except ValueError:
        raise TooLargeError(f"a form may have at most {MOST_FIELDS} fields") from None
    return ImmutableMultiDict([(name, clean(value).replace("\r\n", "\n")) for name, value in pairs])
