"""Background jobs. The API calls a job an operation, and does not list deferred jobs."""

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
"""The LLM's job types. They may wait for hours, so they are not listed as operations, which clients wait for."""
JobStatus = Literal["pending", "processing", "completed", "failed", "cancelled"]
ABANDONED = "its operation was deleted before it was read"
"""Why a passage was left out."""
UNFINISHED: tuple[JobStatus, ...] = ("pending", "processing")
EXPORTS: tuple[JobType, ...] = ("export_bank", "export_documents")
"""The export job types: with the bank's settings, and without."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    type: JobType
    status: JobStatus = "pending"
    document_id: str | None = None
    """Set when the job concerns a single document."""
    subject: int = 0
    """For a deferred or refresh job: the key of its document, memory or mental model, depending on the job type."""
    parent: str | None = None
    """The id of the operation that queued this job."""
    room: int | None = None
    """A reduced limit on the LLM's input tokens, set after a larger request proved too long."""
    items_count: int = 0
    awaited: bool = False
    """A caller is waiting for the job, so its row is deleted when it succeeds."""
    is_bulk: bool = False
    """The job is an import or a long retain, which live turns do not wait for."""
    failures: int = 0
    error: str | None = None
    due_at: datetime
    """When a worker may next claim the job. While it is processing, this is the end of the lease."""
    created_at: datetime
    updated_at: datetime
    completed_at: datetime | None = None

    @property
    def is_postponed(self) -> bool:
        """Whether the job is waiting for a missing model, which `error` names."""
        return self.status in UNFINISHED and self.error is not None and not self.failures

    @classmethod
    def new(cls, bank: int, kind: JobType, now: datetime, **more: Any) -> "Job":
        return cls(bank=bank, type=kind, due_at=now, created_at=now, updated_at=now, **more)
