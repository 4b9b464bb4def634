"""The web console: pages rendered on the server, over the same use cases as the API."""

from fastapi import FastAPI

from memsift.server.console import pages
from memsift.server.console.routing import ROUTES

__all__ = ["ROUTES", "install", "pages"]


def install(app: FastAPI) -> None:
    for route in ROUTES:
        app.add_route(route.path, route.serve, [route.method], route.handle.__name__, include_in_schema=False)
