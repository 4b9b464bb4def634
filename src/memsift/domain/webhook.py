"""Webhooks and their deliveries."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from memsift.domain.memory import new_id

EventType = Literal["retain.completed", "consolidation.completed", "review.created", "check.failed"]
EVENT_TYPES: tuple[str, ...] = get_args(EventType)


@dataclass(frozen=True, slots=True, kw_only=True)
class Webhook:
    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    url: str
    secret: str | None = field(repr=False)
    event_types: list[str]
    enabled: bool
    method: str
    timeout_seconds: int
    headers: dict[str, str] = field(repr=False)
    params: dict[str, str] = field(repr=False)
    created_at: datetime
    updated_at: datetime

    @property
    def warnings(self) -> list[str]:
        never_sent = (name for name in self.event_types if name not in EVENT_TYPES)
        return [f"{name} is stored, but memsift sends only {', '.join(EVENT_TYPES)}" for name in never_sent]


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    """The delivery of one event to one webhook, with its retry state."""

    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    webhook: int = 0

    event_id: str = field(default_factory=new_id)
    event_type: EventType
    operation_id: str
    outcome: Literal["completed", "failed"] = "completed"
    data: dict[str, Any]
    """Only counts and ids that memsift made. Names from a caller have their own columns, which erasure sweeps."""
    document: int | None = None
    document_id: str | None = None
    tags: list[str] | None = None
    created_at: datetime

    status: Literal["pending", "processing", "completed", "failed"] = "pending"
    due_at: datetime | None = None
    """When the next attempt may start. While the delivery is processing, this is the end of the lease."""
    attempts: int = 0
    attempted_at: datetime | None = None
    response_status: int | None = None
    error: str | None = None
