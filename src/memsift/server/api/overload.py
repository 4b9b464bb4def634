"""Refusing requests when too many are running, so that no queue grows without limit."""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_NEVER_REFUSED = ("/health", "/metrics")
"""Paths that are never refused, so that a busy server is not taken for dead and restarted."""
_ADMITTED = "memsift.admitted"


class Overload:
    def __init__(self, app: ASGIApp, most: int) -> None:
        self._app, self._room = app, most

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _ADMITTED in scope or scope["path"].startswith(_NEVER_REFUSED):
            await self._app(scope, receive, send)
        elif self._room == 0:
            busy = JSONResponse(
                {"detail": "the server is busy; nothing was done, so try again"}, 503, {"Retry-After": "1"}
            )
            await busy(scope, receive, send)
        else:
            self._room -= 1
            try:
                await self._app(scope, receive, send)
            finally:
                self._room += 1


def admitted(app: ASGIApp) -> ASGIApp:
    """Exempt from the limit the API calls made by a request that is already running."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, _ADMITTED: True}, receive, send)

    return call
