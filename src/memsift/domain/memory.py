"""Memories, and the evidence that they rest on."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Literal
from uuid import NAMESPACE_OID, UUID, uuid4, uuid5

MemoryType = Literal["world", "experience", "observation"]
Kind = Literal["fact", "preference", "decision", "lesson", "event"]
Stage = Literal["decision", "knowledge", "process", "reference"]
State = Literal["valid", "superseded", "expired", "invalidated"]
Step = Literal["cause", "fix", "prevention"]
Origin = Literal["user", "assistant"]
"""Who vouches for a memory. The user's words, an edit and a "remember" call all count as `user`."""

STATES: tuple[State, ...] = ("valid", "superseded", "expired", "invalidated")
LASTING: tuple[Stage, ...] = ("decision", "knowledge")
FACT_TYPES: tuple[MemoryType, ...] = ("world", "experience")
MEMORY_TYPES: tuple[MemoryType, ...] = (*FACT_TYPES, "observation")
# Reasons for retiring a memory that later steps need to recognise.
FORGOTTEN, REREAD, UNDONE = "the user asked to forget it", "the LLM read its source otherwise", "undone"
NOISE, REWRITTEN, DUPLICATE = "noise", "it was rewritten from its source", "a duplicate"
WRONG_IN_REVIEW = "ruled wrong in review"
READ_AGAIN, NOT_IN_SOURCE = "its source was read again", "its source, read again, does not give it"
MISREAD = (REREAD, REWRITTEN, NOT_IN_SOURCE)
"""A memory that was retired for one of these reasons is ignored when later statements are reconciled."""
SHORTEST_PREFIX = 8
"""The shortest id prefix, in hex digits. Among 100,000 memories, 1 typo in 40,000 hits another; with six, 1 in 170."""
_PREFIX = re.compile(f"[0-9a-f]{{{SHORTEST_PREFIX},32}}")


def new_id() -> str:
    return str(uuid4())


def id_range(prefix: str) -> tuple[str, str] | None:
    """The lowest and highest id with this prefix, or None if the prefix is malformed or too short."""
    digits = prefix.lower().removeprefix("urn:uuid:").strip("{}").replace("-", "")
    if not _PREFIX.fullmatch(digits):
        return None
    return str(UUID(digits.ljust(32, "0"))), str(UUID(digits.ljust(32, "f")))


@lru_cache(maxsize=4096)
def entity_id(name: str) -> str:
    return str(uuid5(NAMESPACE_OID, name.casefold()))


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory:
    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    type: MemoryType = "world"
    text: str
    context: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    owner: str = ""
    speaker: str = ""
    origin: Origin = "user"

    # A memory that was stored verbatim has no labels.
    kind: Kind | None = None
    topic: str | None = None
    stage: Stage | None = None

    # The memory's first source. Any others are in its evidence.
    passage: int | None = None
    document_id: str | None = None
    position: int | None = None
    episode: int | None = None

    state: State = "valid"
    """The stored state. Expiry is not written to the row, so use `state_at`."""
    reason: str | None = None
    superseded_by: str | None = None
    """The id of the memory that replaced this one."""
    pinned: bool = False

    said_at: datetime | None
    """When the memory was last said, if known."""
    recorded_at: datetime
    true_from: datetime
    true_until: datetime | None = None

    occurred_start: datetime | None = None
    occurred_end: datetime | None = None
    expires_at: datetime | None = None
    updated_at: datetime
    edited_at: datetime | None = None
    retired_at: datetime | None = None

    def state_at(self, now: datetime) -> State:
        expired = self.state == "valid" and self.expires_at is not None and self.expires_at <= now
        return "expired" if expired else self.state

    @property
    def last_said(self) -> datetime:
        """The time that orders memories: when last said or edited. An undated memory uses its arrival time."""
        return max(self.said_at or self.true_from, self.edited_at or self.true_from)


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """A passage's support for a memory, with the statement as it was taken from that passage."""

    key: int = 0
    bank: int
    memory: int
    passage: int
    text: str
    origin: Origin
    said_at: datetime | None
    sentence: str
    """The passage's own words, before they were trimmed or dated."""
    episode: int | None = None
    step: Step | None = None
    """The statement's role in the episode: cause, fix or prevention."""
    ruled_out: bool = False
    """The passage came after a ruling, and repeats what was ruled wrong."""
    promoted: bool = False
    """A person added this evidence, so the extractor may not remove it."""
    refined: bool = False
    """The LLM wrote `text`, so it may paraphrase `sentence` instead of quoting it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Citation:
    """Other words that a piece of evidence was made from: a subject, a chosen option, a heading or a cause."""

    key: int = 0
    bank: int
    evidence: int
    passage: int
    words: str
