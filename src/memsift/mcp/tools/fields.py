"""The types of the arguments that several tools share."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

MemoryId = Annotated[UUID, Field(description="The memory's id, as recall gives it.")]
DocumentId = Annotated[str, Field(min_length=1)]
Reason = Annotated[str | None, Field(description="Why, for the memory's history.")]
Time = Annotated[str | None, Field(description="In ISO 8601.")]
Tags = list[str] | None
TagMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
Budget = Literal["low", "mid", "high"]
