"""Erasing for good."""

from pydantic import Field

from memsift.curate.erasure import erase
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Json, MemoryId, Prose, Who

routes = router(tag="Corrections")


class EraseRequest(Body):
    text: Prose | None = None
    memory_id: str | None = None
    document_id: str | None = None
    look_alikes: bool = Field(False, description="Also where the text is part of a longer word or name.")
    also: list[Prose] = Field([], max_length=1000, description="Look-alikes from the preview that go too.")
    preview: bool = Field(False, description="Only say what would go.")
    confirm: bool = Field(False, description=f"Go ahead even if over {erase.MUCH} memories or sentences would go.")
    purge_backups: bool = Field(False, description="Also delete every backup in the backup folder.")


@routes.post("/erase")
def erase_for_good(bank_id: str, body: EraseRequest, services: App, actor: Who) -> Json:
    request = erase.ErasureTarget(
        text=body.text,
        memory_id=body.memory_id,
        document_id=body.document_id,
        look_alikes=body.look_alikes,
        also=body.also,
        confirmed=body.confirm,
        purge_backups=body.purge_backups,
    )
    if body.preview:
        return _receipt(bank_id, erase.Receipt(erase.preview(services, bank_id, request)))
    return _receipt(bank_id, erase.erase(services, bank_id, request, actor))


@routes.delete("/memories/{memory_id}")
def erase_memory(bank_id: str, memory: MemoryId, services: App, actor: Who) -> Json:
    request = erase.ErasureTarget(memory_id=memory, confirmed=True)
    return _receipt(bank_id, erase.erase(services, bank_id, request, actor))


def _receipt(bank_id: str, receipt: erase.Receipt) -> Json:
    """Shape a preview or a receipt. A receipt may be kept, so it has only ids and counts, and no text."""
    seen, is_preview = receipt.preview, receipt.action is None
    return {
        "success": True,
        "matched": bool(seen.rows),
        "action_id": receipt.action and receipt.action.id,
        "memory_ids": [memory.id for memory in seen.memories],
        "sentence_count": len(seen.sentences),
        "rows": seen.rows,
        "look_alike_count": len(seen.look_alikes),
        "memories": [shapes.fact(bank_id, memory) for memory in seen.memories] if is_preview else None,
        "sentences": seen.sentences if is_preview else None,
        "look_alikes": list(seen.look_alikes) if is_preview else None,
        "look_alike_sentences": seen.look_alikes if is_preview else None,
        "shortened_ids": [memory.id for memory in seen.shortened],
        "scanned": receipt.scanned,
        "still_in": receipt.still_in,
        "purged": receipt.purged,
        "out_of_reach": receipt.out_of_reach,
    }
