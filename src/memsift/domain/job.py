"""Background work. On the wire a job is an operation, unless it is deferred."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memsift.domain.memory import new_id

JobType = Literal[
    "batch_retain",
    "consolidation",
    "clone_bank",
    "export_bank",
    "export_documents",
    "import_bank",
    "import_documents",
    "refresh_mental_model",
    "retain",  # A batch_retain, while it waits for the LLM.
    "extract",
    "observe",
    "refresh",
]
DEFERRED: tuple[JobType, ...] = ("extract", "observe", "refresh")
"""The LLM's work. These are no operations, since clients wait for those to end, and these may wait for hours."""
JobStatus = Literal["pending", "processing", "completed", "failed", "cancelled"]
UNFINISHED: tuple[JobStatus, ...] = ("pending", "processing")
EXPORTS: tuple[JobType, ...] = ("export_bank", "export_documents")
"""With the bank's settings, and without them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    type: JobType
    status: JobStatus = "pending"
    document_id: str | None = None
    """Set when it concerns one document only."""
    subject: int = 0
    """If it is deferred, or refreshes a model: the key of a document, a memory or a mental model, by its type."""
    parent: str | None = None
    """The id of the operation that it came from."""
    room: int | None = None
    """How much to send the LLM at once, after more proved too long."""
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

    @property
    def is_postponed(self) -> bool:
        """It waits for a model, which its `error` names."""
        return self.status in UNFINISHED and self.error is not None and not self.failures

    @classmethod
    def new(cls, bank: int, kind: JobType, now: datetime, **more: Any) -> "Job":
        return cls(bank=bank, type=kind, due_at=now, created_at=now, updated_at=now, **more)
