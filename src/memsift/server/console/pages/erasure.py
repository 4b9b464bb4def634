"""Erasing a memory, a document or some words: the preview, the confirmation and the verification."""

from dataclasses import replace

from starlette.responses import Response

from memsift.curate import verify
from memsift.curate.erasure import erase
from memsift.domain.errors import InvalidError
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import Visit


@page(f"{BANK}/erase", "admin")
def ask_what_to_erase(visit: Visit) -> Response:
    """Show the erase form. Text is taken only by POST, since a URL would stay in the browser's history."""
    request = replace(_request(visit), text=None, also=())
    return _preview(visit, request) if request.memory_id or request.document_id else visit.show("erase", preview=None)


@action(f"{BANK}/erase/preview", "admin")
def preview_erasure(visit: Visit) -> Response:
    return _preview(visit, _request(visit))


@action(f"{BANK}/erase", "admin")
def erase_permanently(visit: Visit) -> Response:
    if not visit.text("confirmed"):
        raise InvalidError("Tick the box to confirm that erasing is final.")
    request = replace(_request(visit), confirmed=True, purge_backups=bool(visit.text("purge_backups")))
    receipt = erase.erase(visit.services, visit.bank_id, request, visit.actor, visit.grant)
    action_id = receipt.action.id if receipt.action else None
    proof = verify.VerifyOptions(action_id=action_id, gone=[request.text] if request.text else [])
    verification = verify.verify(visit.services, visit.bank_id, proof) if receipt.preview.rows else None
    return visit.show("erased", receipt=receipt, verification=verification)


def _request(visit: Visit) -> erase.ErasureTarget:
    return erase.ErasureTarget(
        text=visit.text("text") or None,
        also=visit.fields.getlist("also"),
        memory_id=visit.text("memory") or None,
        document_id=visit.fields.get("document") or None,
    )


def _preview(visit: Visit, request: erase.ErasureTarget) -> Response:
    return visit.show("erase", request=request, preview=erase.preview(visit.services, visit.bank_id, request))
