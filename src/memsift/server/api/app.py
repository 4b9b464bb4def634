"""The application: its routes, and how errors become replies."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import CapacityLimiter
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from memsift import __version__
from memsift.domain.errors import MemsiftError, status_of
from memsift.runtime import running
from memsift.server import console
from memsift.server.api import metrics
from memsift.server.api.boundary import router
from memsift.server.api.overload import Overload
from memsift.server.api.routes import (
    absent,
    agent,
    audit,
    audit_logs,
    banks,
    corrections,
    directives,
    doctor,
    documents,
    entities,
    files,
    llm,
    mcp,
    memories,
    mental_models,
    observations,
    operations,
    recall,
    reflect,
    retain,
    service,
    store,
    templates,
    transfer,
    verification,
    webhooks,
)
from memsift.server.api.same_site import SameSite
from memsift.services import Services

WAITING_RETAINS, WAITING_REFLECTIONS = 64, 32
_schema = router("", tag="Service")


def create_app(services: Services) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Retains wait for the worker. With threads of their own, they cannot starve recall.
        app.state.retains = CapacityLimiter(WAITING_RETAINS)
        app.state.reflections = CapacityLimiter(WAITING_REFLECTIONS)  # These wait for the LLM.
        # More threads than this only fight over the interpreter.
        app.state.recalls = CapacityLimiter(os.cpu_count() or 1)
        with running(services):
            yield

    # FastAPI's own pages are off: they take no key, and load scripts from another host.
    app = FastAPI(title="memsift", version=__version__, lifespan=lifespan, openapi_url=None)
    app.state.services = services
    app.add_exception_handler(MemsiftError, _refusal)
    app.add_exception_handler(RequestValidationError, _malformed)
    # Routes are tried in order, so the busiest come first, and fixed names before ids.
    modules = (
        *(recall, retain, service, agent, corrections, memories, documents, operations, observations),
        *(verification, audit, transfer, doctor, audit_logs, store, banks, mcp),
        *(reflect, mental_models, directives, llm, entities, files, webhooks, templates, absent),
    )
    # `include_router` would build each route a second time, during the first request.
    app.router.routes.extend(
        route for each in (*(module.routes for module in modules), _schema) for route in each.routes
    )
    app.add_middleware(Overload, most=services.settings.most_requests)
    app.add_middleware(SameSite, services=services)
    metrics.install(app)
    console.install(app)
    return app


@_schema.get("/openapi.json", include_in_schema=False)
def _openapi(request: Request) -> JSONResponse:
    return JSONResponse(request.app.openapi())


async def _refusal(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, status_of(error))


async def _malformed(_: Request, error: Exception) -> JSONResponse:
    """Report a malformed request without echoing the input, which may be huge, or a secret."""
    problems = error.errors()[:20] if isinstance(error, RequestValidationError) else []
    detail = [{"type": each["type"], "loc": each["loc"], "msg": each["msg"], "input": None} for each in problems]
    return JSONResponse({"detail": detail}, 422)
