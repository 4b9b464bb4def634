"""Who changed what, and the decisions of people that later writes must respect."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memsift.domain.memory import new_id

Verdict = Literal["edited", "corrected", "invalidated"]
Question = Literal["conflict", "duplicate", "reinstate", "too_many_decisions", "noise", "approve"]
BOTH_HOLD = "both"
"""The LLM's answer to a review item. It may be wrong, so the newer of a conflict still comes first in recall."""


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
    """The name of the clone or export that it made, which an erasure cannot reach."""
    added: int = 0
    removed: int = 0
    undone_at: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """What an action did to one memory: the fields that differ. `before` is None where it made the memory."""

    key: int = 0
    bank: int
    action: int
    memory: int
    reason: str | None = None
    before: dict[str, Any] | None
    after: dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Ruling:
    """A person's word that a statement is wrong, kept apart from the memory so that it outlives it."""

    key: int = 0
    bank: int
    action: int | None
    verdict: Verdict
    memory: int | None
    digest: str
    """A keyed hash of the words that were ruled wrong."""
    text: str | None
    """The words themselves, which catch a rewording. They go when their document is deleted."""
    replacement: str | None = None
    document_ids: list[str]
    owner: str
    tags: list[str]
    made_at: datetime
    lifted_by: int | None = None
    """The action that took it back."""


@dataclass(frozen=True, slots=True)
class Feedback:
    """A memory that a person threw out, or asked for."""

    memory_id: str
    text: str
    owner: str
    tags: list[str]
    is_wanted: bool
    is_note: bool
    """It was sent as plain text, and not said in a conversation."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Erasure:
    """The ruling that an erased sentence leaves: keyed hashes of its words and of the document that held it."""

    key: int = 0
    bank: int
    sentence: str
    document: str
    made_at: datetime
    """In any other document, it is kept out of what was said before this."""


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
