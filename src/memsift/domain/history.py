"""The audit trail, and the human decisions that later writes must respect."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memsift.domain.memory import new_id

Verdict = Literal["edited", "corrected", "invalidated"]
Question = Literal["conflict", "duplicate", "reinstate", "too_many_decisions", "noise", "approve"]
BOTH_HOLD = "both"
"""The LLM's answer that both memories of a review item are true. It may be wrong, so recall ranks the newer first."""


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    transport: str = "http"


SYSTEM = Actor("memsift", "system")
LLM = Actor("llm", "system")


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    """One entry of the audit trail. It holds ids and counts; the text is in its changes."""

    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    name: str
    actor: str
    transport: str
    at: datetime
    document_id: str | None = None
    memory_id: str | None = None
    operation_id: str | None = None
    copy: str | None = None
    """The name of the clone or export that the action made, which an erasure cannot reach."""
    added: int = 0
    removed: int = 0
    undone_at: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """The fields of one memory that an action changed. `before` is None if the action created the memory."""

    key: int = 0
    bank: int
    action: int
    memory: int
    reason: str | None = None
    before: dict[str, Any] | None
    after: dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Ruling:
    """A person's decision that a statement is wrong. It is stored separately, so that it outlives the memory."""

    key: int = 0
    bank: int
    action: int | None
    verdict: Verdict
    memory: int | None
    digest: str
    """A keyed hash of the words that were ruled wrong."""
    text: str | None
    """The wrong words, used to detect a rewording. Cleared when their document is deleted."""
    replacement: str | None = None
    document_ids: list[str]
    owner: str
    tags: list[str]
    made_at: datetime
    lifted_by: int | None = None
    """The action that lifted the ruling."""


@dataclass(frozen=True, slots=True)
class Feedback:
    """A memory that a person rejected or asked to keep."""

    memory_id: str
    text: str
    owner: str
    tags: list[str]
    is_wanted: bool
    is_note: bool
    """The memory came from plain text, not from a conversation."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Erasure:
    """The record of an erased sentence: keyed hashes of its words and of its document."""

    key: int = 0
    bank: int
    sentence: str
    document: str
    made_at: datetime
    """In other documents, the sentence is redacted only from text that was said before this time."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """A saved expectation: this query must, or must never, recall these words."""

    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    query: str
    text: str
    must: bool
    tags: list[str] = field(default_factory=list)
    owner: str | None = None
    created_at: datetime
    ran_at: datetime | None = None
    passed: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewItem:
    """A proposed change that waits for a person."""

    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    question: Question
    memory: int
    other: int | None = None
    confidence: float | None = None
    created_at: datetime
    closed_at: datetime | None = None
