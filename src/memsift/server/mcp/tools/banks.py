"""Tools for banks, documents and operations."""

from uuid import UUID

from memsift.client.requests import BANKS, document_path, given
from memsift.domain.json import Json
from memsift.server.mcp.tools.arguments import DocumentId, InBank, require_leave

_VITAL = (
    *("total_documents", "nodes_by_state", "nodes_by_stage", "open_review_items", "failing_checks"),
    *("pending_operations", "failed_operations", "warnings"),
)


def health(bank: InBank) -> Json:
    """Show whether memory works, how much it holds, and what waits for a person."""
    status, stats = bank.status(), bank.get("~/stats")
    return {"bank_id": bank.bank, "encoder": status["encoder"], **{name: stats[name] for name in _VITAL}}


def list_documents(bank: InBank, q: str | None = None, limit: int = 20, offset: int = 0) -> Json:
    """List the conversations and texts that were stored, or those whose id or text holds `q`."""
    return bank.get("~/documents", q=q, limit=limit, offset=offset)


def get_document(bank: InBank, document_id: DocumentId) -> Json:
    """Show a stored conversation or text in full."""
    return bank.get(document_path(document_id))


def list_operations(
    bank: InBank, status: str | None = None, type: str | None = None, limit: int = 20, offset: int = 0
) -> Json:
    """List background work, newest first."""
    return bank.get("~/operations", status=status, type=type, limit=limit, offset=offset)


def get_operation(bank: InBank, operation_id: UUID) -> Json:
    """Show how far a retain has come."""
    return bank.get(f"~/operations/{operation_id}")


def cancel_operation(bank: InBank, operation_id: UUID) -> Json:
    """Cancel background work that has not begun."""
    return bank.delete(f"~/operations/{operation_id}")


def list_tags(bank: InBank, q: str | None = None, limit: int = 100, offset: int = 0) -> Json:
    """List the tags in use, or those that match `q`, in which * is a wildcard."""
    return bank.get("~/tags", q=q, limit=limit, offset=offset)


def get_bank(bank: InBank) -> Json:
    """Show the bank's name and mission."""
    return bank.get("~")


def update_bank(
    bank: InBank, name: str | None = None, mission: str | None = None, config_updates: Json | None = None
) -> Json:
    """Change the bank's name, mission or settings."""
    if config_updates:
        require_leave("config_updates")  # Settings can shorten lifetimes and turn purging on.
        bank.patch("~/config", updates=config_updates)
    return bank.patch("~", name=name, mission=mission)


def list_banks(bank: InBank, query: str | None = None, limit: int = 100, offset: int = 0) -> Json:
    """List the banks. Each is a memory of its own."""
    return bank.get(BANKS, q=query, limit=limit, offset=offset)


def create_bank(bank: InBank, name: str | None = None, mission: str | None = None) -> Json:
    """Create the bank `bank_id`. A bank also appears when something is first stored in it."""
    return bank.send("PUT", "~", given({"name": name, "mission": mission}))


def get_bank_stats(bank: InBank) -> Json:
    """Count the bank's memories, documents and operations."""
    return bank.get("~/stats")


def delete_document(bank: InBank, document_id: DocumentId) -> Json:
    """Delete a document for good, with the memories that rest on it alone."""
    return bank.delete(document_path(document_id))


def clear_memories(bank: InBank, type: str | None = None) -> Json:
    """Delete all of the bank's memories for good, or all of one type."""
    return bank.delete("~/memories", type=type)


def delete_bank(bank: InBank) -> Json:
    """Delete the bank and all that it holds, for good."""
    return bank.delete("~")
