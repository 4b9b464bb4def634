"""The types of the arguments that several tools share."""

from typing import Annotated, Literal

from pydantic import Field

MemoryId = Annotated[
    str, Field(pattern="^[0-9a-fA-F-]+$", description="The memory's id, or a prefix that only it has.")
]
"""The pattern keeps it safe to put in a path."""
DocumentId = Annotated[str, Field(min_length=1)]
Reason = Annotated[str | None, Field(description="Why, for the memory's history.")]
Time = Annotated[str | None, Field(description="In ISO 8601.")]
Tags = list[str] | None
TagMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
Budget = Literal["low", "mid", "high"]
