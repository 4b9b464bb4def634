"""Background work. On the wire a job is an operation."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from memsift.domain.memory import new_id

JobType = Literal["batch_retain", "consolidation"]
JobStatus = Literal["pending", "processing", "completed", "failed", "cancelled"]
UNFINISHED: tuple[JobStatus, ...] = ("pending", "processing")


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    type: JobType
    status: JobStatus = "pending"
    documents: dict[str, str] = field(default_factory=dict)
    """The id of each document that it concerns, and what happened to it: retain, append or reprocess."""
    items_count: int = 0
    awaited: bool = False
    """A caller is waiting, so it leaves no operation behind unless it fails."""
    failures: int = 0
    error: str | None = None
    due_at: datetime
    """When a worker may next take it. While it is processing, this is the end of the lease."""
    created_at: datetime
    updated_at: datetime
    completed_at: datetime | None = None
