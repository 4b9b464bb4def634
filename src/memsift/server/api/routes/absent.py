"""Hindsight's routes that memsift does not serve. Each says so, and what to use instead."""

from fastapi import HTTPException

from memsift.server.api.boundary import BANKS, router

routes = router("", tag="Absent")

_REFUSALS = {
    (501, "memsift has no bank aliases; use the bank's own id"): (
        "GET,POST ~/aliases",
        "PATCH,DELETE ~/aliases/{alias}",
    ),
    (501, "memsift has no knowledge pages; a mental model keeps the answer to a question up to date"): (
        "GET ~/knowledge-base/tree",
        "GET ~/knowledge-base/search",
        "GET ~/knowledge-base/export",
        "POST ~/knowledge-base/folders",
        "POST ~/knowledge-base/pages",
        "GET ~/knowledge-base/pages/{page_id}",
        "PATCH,DELETE ~/knowledge-base/nodes/{node_id}",
    ),
    (501, "memsift keeps no image or file attachments; upload documents to /files/retain"): (
        "GET ~/attachments/{attachment_id}",
    ),
    (410, "Hindsight has retired this route; use POST /transfer/export"): ("GET ~/document-transfer",),
    (410, "Hindsight has retired this route; use a mental model"): ("POST ~/entities/{entity_id}/regenerate",),
}


def _refuse(route: str, status: int, reason: str) -> None:
    async def refuse() -> None:
        raise HTTPException(status, reason)

    methods, path = route.replace("~", f"{BANKS}/{{bank_id}}").split()
    routes.add_api_route(path, refuse, methods=methods.split(","), include_in_schema=False)


for (status, reason), absent in _REFUSALS.items():
    for route in absent:
        _refuse(route, status, reason)
