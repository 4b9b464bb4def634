"""MCP at Hindsight's paths: `/mcp` for any bank, and `/mcp/{bank_id}/` for one."""

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from memsift.server.api.boundary import LARGEST_BODY, router
from memsift.server.api.fields import App
from memsift.server.api.overload import admitted

routes = router("/mcp", tag="MCP")


class AsgiResponse(Response):
    """Lets another application read the request and answer it."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


def serve_mcp(request: Request, services: App) -> Response:
    # Imported on first use, and in a thread: a server that no MCP client calls never pays for the SDK.
    from memsift.server.mcp.http import door

    return AsgiResponse(
        door(admitted(request.app), services.settings, request.path_params.get("bank_id"), LARGEST_BODY)
    )


# With and without the last slash, because not every client follows a redirect of a POST.
for path in ("", "/", "/{bank_id}", "/{bank_id}/"):
    routes.add_api_route(path, serve_mcp, methods=["POST", "GET", "DELETE"], include_in_schema=False)
