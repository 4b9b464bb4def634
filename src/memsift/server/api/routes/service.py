"""Version and health, which need no key."""

import time

from fastapi import APIRouter, Response

from memsift import __version__
from memsift.curate.loss import find_loss, identity_of
from memsift.domain.errors import StoreError
from memsift.domain.json import Json
from memsift.server.api.fields import App

routes = APIRouter(tags=["Service"])

HINDSIGHT_API_LEVEL = "1.1.0"
_STARTED = time.monotonic()
_FEATURES = (
    "observations",
    "mcp",
    "worker",
    "bank_config_api",
    "audit_log",
    "store_document_text",
    "file_upload_api",
    "document_export_api",
    "document_import_api",
    "bank_llm_health",
    "llm_trace",
)


@routes.get("/version")
async def version() -> Json:
    features = dict.fromkeys(_FEATURES, True)
    return {"api_version": HINDSIGHT_API_LEVEL, "memsift_version": __version__, "features": features}


@routes.get("/health")
@routes.get("/health/ready")
def health(services: App, response: Response) -> Json:
    """Report health. The status is 200 once the encoder has loaded, or has failed to, which the reply says."""
    encoder = services.models.encoder
    try:
        identity, loss = identity_of(services), find_loss(services)
    except StoreError:  # Its message may name a host or a user, and this route takes no key.
        response.status_code, response.headers["Retry-After"] = 503, "1"
        return {"status": "unhealthy", "database": "error", "encoder": encoder.status}
    if encoder.status == "loading":
        response.status_code, response.headers["Retry-After"] = 503, "1"
    by_words = encoder.problem and f"recall is by words alone until the encoder can be had: {encoder.problem}"
    return {
        # A lost store is not a 503: a restart would not fix it, and the restore needs the server.
        "status": "starting" if encoder.status == "loading" else "degraded" if loss else "healthy",
        "database": "connected",
        "encoder": encoder.status,
        "warning": str(loss) if loss else by_words,
        "store": {"id": identity.id, "confirmed": identity.confirmed, "lost": bool(loss)},
    }


@routes.get("/health/live")
async def live() -> Json:
    return {"status": "alive", "version": HINDSIGHT_API_LEVEL, "uptime_seconds": time.monotonic() - _STARTED}
