"""Tools that cannot be undone. They exist only where the operator turned them on."""

from memsift.server.mcp.bank import InBank
from memsift.server.mcp.tools.fields import DocumentId, MemoryId
from memsift.wire import Json, segment


async def erase(
    bank: InBank,
    text: str | None = None,
    memory_id: MemoryId | None = None,
    preview: bool = True,
    also: list[str] | None = None,
) -> Json:
    """Erase some words, or one memory, for good, from memories and sources alike.

    By default it only shows what would go. Show that to the user before calling again with preview false.
    Its look-alikes stay, unless the user says that they should go and they are named in `also`.
    """
    return await bank.post("~/erase", text=text, memory_id=memory_id, preview=preview, also=also)


async def delete_document(bank: InBank, document_id: DocumentId) -> Json:
    """Delete a document for good, with the memories that rest on it alone."""
    return await bank.delete(f"~/documents/{segment(document_id)}")


async def clear_memories(bank: InBank, type: str | None = None) -> Json:
    """Delete all of the bank's memories for good, or all of one type."""
    return await bank.delete("~/memories", type=type)


async def delete_bank(bank: InBank) -> Json:
    """Delete the bank and all that it holds, for good."""
    return await bank.delete("~")
