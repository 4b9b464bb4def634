"""The arguments that several tools share, and those that the server fills in."""

from contextvars import ContextVar
from typing import Annotated, Literal

from mcp.server.mcpserver import Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from memsift.client.requests import Client

current_bank: ContextVar[Client] = ContextVar("current_bank")
destruction_allowed: ContextVar[bool] = ContextVar("destruction_allowed", default=False)


async def _current_bank() -> Client:
    return current_bank.get()


InBank = Annotated[Client, Resolve(_current_bank)]
"""The SDK fills it in, and leaves it out of the tool's schema."""
MemoryId = Annotated[
    str, Field(pattern="^[0-9a-fA-F-]+$", description="The memory's id, or a prefix that only it has.")
]
DocumentId = Annotated[str, Field(min_length=1)]
Reason = Annotated[str | None, Field(description="Why, for the memory's history.")]
Time = Annotated[str | None, Field(description="In ISO 8601.")]
Tags = list[str] | None
TagMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
Budget = Literal["low", "mid", "high"]


def require_leave(what: str) -> None:
    if not destruction_allowed.get():
        raise ToolError(f"{what} can destroy data, so it is off until the operator sets MEMSIFT_MCP_TOOLS=all")
