"""Mental models and directives."""

from uuid import UUID

from memsift.client.requests import segment
from memsift.domain.json import Json
from memsift.server.mcp.tools.arguments import InBank, Tags


def list_mental_models(bank: InBank, tags: Tags = None) -> Json:
    """List the saved answers to standing questions."""
    return bank.get("~/mental-models", tags=tags)


def get_mental_model(bank: InBank, mental_model_id: str) -> Json:
    """Read a saved answer. It is empty while it is out of service, because a memory under it has changed."""
    return bank.get(f"~/mental-models/{segment(mental_model_id)}", detail="content")


def create_mental_model(
    bank: InBank, name: str, source_query: str, mental_model_id: str | None = None, tags: Tags = None
) -> Json:
    """Save a standing question. Its answer is written in the background."""
    return bank.post("~/mental-models", id=mental_model_id, name=name, source_query=source_query, tags=tags)


def refresh_mental_model(bank: InBank, mental_model_id: str) -> Json:
    """Answer a standing question again, in the background."""
    return bank.post(f"~/mental-models/{segment(mental_model_id)}/refresh")


def delete_mental_model(bank: InBank, mental_model_id: str) -> Json:
    """Delete a standing question and its answers. The memories stay."""
    return bank.delete(f"~/mental-models/{segment(mental_model_id)}")


def list_directives(bank: InBank, tags: Tags = None) -> Json:
    """List the rules that reflect follows."""
    return bank.get("~/directives", tags=tags)


def create_directive(bank: InBank, name: str, content: str, priority: int = 0, tags: Tags = None) -> Json:
    """Add a rule for reflect to follow."""
    return bank.post("~/directives", name=name, content=content, priority=priority, tags=tags)


def delete_directive(bank: InBank, directive_id: UUID) -> Json:
    """Delete a rule."""
    return bank.delete(f"~/directives/{directive_id}")
