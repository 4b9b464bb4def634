"""Retained sources: documents, parts and passages, stored as sent except that secrets are masked."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Role = Literal["user", "assistant", "tool", "system", "text"]
"""Who a passage is from. `text` is plain text that was sent on purpose, outside any conversation."""
SPEAKING: tuple[Role, ...] = ("user", "assistant")
CORRECTION = "correction-"
"""The id prefix of a document that holds a person's correction."""
ASKS_TO_FORGET = "a request to forget something"
"""The `left_out` reason of a passage that asks to forget something."""
ForLlm = Literal["unread", "context"]
"""Both values mark a passage that the LLM has yet to read. Only release 0.1.0 wrote `context`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    key: int = 0
    bank: int
    id: str
    tags: list[str]
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    """The context, metadata and tags of one retained item. A document is one part, or several after appends."""

    key: int = 0
    bank: int
    document: int
    context: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    entities: dict[str, str] = field(default_factory=dict)
    """The caller's entities: name to type."""
    owner: str = ""
    said_at: datetime | None = None
    length: int = 0
    strategy: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Passage:
    """One message or paragraph. The API calls it a chunk."""

    key: int = 0
    bank: int
    document: int
    document_id: str = ""
    part: int | None
    position: int | None
    """None once a newer version of the document drops the passage. The row stays until that version is processed."""
    role: Role
    speaker: str = ""
    text: str
    digest: str
    said_at: datetime | None
    utc_offset: int = 0
    """The speaker's offset in minutes, so that "yesterday" is counted from the speaker's day."""
    recorded_at: datetime
    as_is: bool = False
    """The passage becomes one memory, verbatim, with no extraction or reconciling."""
    job: int | None = None
    """The job that has yet to process the passage."""
    left_out: str | None = None
    """Why the passage gave no memory."""
    episode: int | None = None
    for_llm: ForLlm | None = None
    extractor_version: int | None = None
    """The version of the extractor that made the passage's memories. None means release 0.1.0, or unknown."""

    @property
    def is_from_program(self) -> bool:
        """Whether a tool or the system wrote the passage."""
        return self.role in ("tool", "system")

    @property
    def is_spoken(self) -> bool:
        """Whether the passage is a conversation turn that the extractor reads."""
        return self.role in SPEAKING and not self.as_is


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    """One piece of troubleshooting in a document, from the report of a problem to its fix."""

    key: int = 0
    bank: int
    document: int
    problem: str
    solved: bool = False
