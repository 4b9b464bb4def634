"""Tools for banks, documents and operations."""

from uuid import UUID

from memsift.server.mcp.bank import InBank
from memsift.server.mcp.tools.fields import DocumentId
from memsift.wire import BANKS, Json, segment

_VITAL = (
    *("total_documents", "nodes_by_state", "nodes_by_stage", "open_review_items", "failing_checks"),
    *("pending_operations", "failed_operations", "warnings"),
)


async def health(bank: InBank) -> Json:
    """Show whether memory works, how much it holds, and what waits for a person."""
    status, stats = await bank.get("/v1/default/status"), await bank.get("~/stats")
    return {"bank_id": bank.id, "encoder": status["encoder"], **{name: stats[name] for name in _VITAL}}


async def list_documents(bank: InBank, q: str | None = None, limit: int = 20, offset: int = 0) -> Json:
    """List the conversations and texts that were stored, or those whose id or text holds `q`."""
    return await bank.get("~/documents", q=q, limit=limit, offset=offset)


async def get_document(bank: InBank, document_id: DocumentId) -> Json:
    """Show a stored conversation or text in full."""
    return await bank.get(f"~/documents/{segment(document_id)}")


async def list_operations(
    bank: InBank, status: str | None = None, type: str | None = None, limit: int = 20, offset: int = 0
) -> Json:
    """List background work, newest first."""
    return await bank.get("~/operations", status=status, type=type, limit=limit, offset=offset)


async def get_operation(bank: InBank, operation_id: UUID) -> Json:
    """Show how far a retain has come."""
    return await bank.get(f"~/operations/{operation_id}")


async def cancel_operation(bank: InBank, operation_id: UUID) -> Json:
    """Cancel background work that has not begun."""
    return await bank.delete(f"~/operations/{operation_id}")


async def list_tags(bank: InBank, q: str | None = None, limit: int = 100, offset: int = 0) -> Json:
    """List the tags in use, or those that match `q`, in which * is a wildcard."""
    return await bank.get("~/tags", q=q, limit=limit, offset=offset)


async def get_bank(bank: InBank) -> Json:
    """Show the bank's name and mission."""
    return await bank.get("~")


async def update_bank(
    bank: InBank, name: str | None = None, mission: str | None = None, config_updates: Json | None = None
) -> Json:
    """Change the bank's name, mission or settings."""
    if config_updates:
        bank.require_leave("config_updates")  # Settings can shorten lifetimes and turn purging on.
        await bank.patch("~/config", updates=config_updates)
    return await bank.patch("~", name=name, mission=mission)


async def list_banks(bank: InBank, query: str | None = None, limit: int = 100, offset: int = 0) -> Json:
    """List the banks. Each is a memory of its own."""
    return await bank.get(BANKS, q=query, limit=limit, offset=offset)


async def create_bank(bank: InBank, name: str | None = None, mission: str | None = None) -> Json:
    """Create the bank `bank_id`. A bank also appears when something is first stored in it."""
    return await bank.put("~", name=name, mission=mission)


async def get_bank_stats(bank: InBank) -> Json:
    """Count the bank's memories, documents and operations."""
    return await bank.get("~/stats")
