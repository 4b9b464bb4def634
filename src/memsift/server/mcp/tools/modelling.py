"""Mental models and directives."""

from uuid import UUID

from memsift.server.mcp.bank import InBank
from memsift.server.mcp.tools.fields import Tags
from memsift.wire import Json, segment


async def list_mental_models(bank: InBank, tags: Tags = None) -> Json:
    """List the saved answers to standing questions."""
    return await bank.get("~/mental-models", tags=tags)


async def get_mental_model(bank: InBank, mental_model_id: str) -> Json:
    """Read a saved answer. It is empty while it is out of service, because a memory under it has changed."""
    return await bank.get(f"~/mental-models/{segment(mental_model_id)}", detail="content")


async def create_mental_model(
    bank: InBank, name: str, source_query: str, mental_model_id: str | None = None, tags: Tags = None
) -> Json:
    """Save a standing question. Its answer is written in the background."""
    return await bank.post("~/mental-models", id=mental_model_id, name=name, source_query=source_query, tags=tags)


async def refresh_mental_model(bank: InBank, mental_model_id: str) -> Json:
    """Answer a standing question again, in the background."""
    return await bank.post(f"~/mental-models/{segment(mental_model_id)}/refresh")


async def delete_mental_model(bank: InBank, mental_model_id: str) -> Json:
    """Delete a standing question and its answers. The memories stay."""
    return await bank.delete(f"~/mental-models/{segment(mental_model_id)}")


async def list_directives(bank: InBank, tags: Tags = None) -> Json:
    """List the rules that reflect follows."""
    return await bank.get("~/directives", tags=tags)


async def create_directive(bank: InBank, name: str, content: str, priority: int = 0, tags: Tags = None) -> Json:
    """Add a rule for reflect to follow."""
    return await bank.post("~/directives", name=name, content=content, priority=priority, tags=tags)


async def delete_directive(bank: InBank, directive_id: UUID) -> Json:
    """Delete a rule."""
    return await bank.delete(f"~/directives/{directive_id}")
