"""Version and health. These take no key."""

import time

from fastapi import APIRouter, Response

from memsift import __version__
from memsift.api.fields import App, Json

routes = APIRouter(tags=["Service"])

HINDSIGHT_API_LEVEL = "1.1.0"
_STARTED = time.monotonic()
_OFFERED = ("observations", "mcp", "worker", "bank_config_api", "audit_log", "store_document_text")
_ABSENT = ("file_upload_api", "bank_llm_health", "document_export_api", "document_import_api", "llm_trace")


@routes.get("/version")
async def version() -> Json:
    features = dict.fromkeys(_OFFERED, True) | dict.fromkeys(_ABSENT, False)
    return {"api_version": HINDSIGHT_API_LEVEL, "memsift_version": __version__, "features": features}


@routes.get("/health")
@routes.get("/health/ready")
def health(services: App, response: Response) -> Json:
    """200 once it serves at full quality, or has given up on the encoder and says so."""
    with services.store.read() as tx:
        tx.banks.find("")
    encoder = services.models.encoder
    if encoder.status == "loading":
        response.status_code, response.headers["Retry-After"] = 503, "1"
    warning = encoder.problem and f"recall is by words alone until the encoder can be had: {encoder.problem}"
    status = "starting" if encoder.status == "loading" else "healthy"
    return {"status": status, "database": "connected", "encoder": encoder.status, "warning": warning}


@routes.get("/health/live")
async def live() -> Json:
    return {"status": "alive", "version": HINDSIGHT_API_LEVEL, "uptime_seconds": time.monotonic() - _STARTED}
