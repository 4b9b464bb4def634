"""What was retained, as it was sent but for its secrets."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Role = Literal["user", "assistant", "tool", "system", "text"]
"""Who a passage is from. `text` is plain text that was sent on purpose, outside any conversation."""
SPEAKING: tuple[Role, ...] = ("user", "assistant")
CORRECTION = "correction-"
"""How the id begins of the document that holds a person's correction."""
ASKS_TO_FORGET = "a request to forget something"
"""Why such a passage is left out."""
ForLlm = Literal["unread", "context"]
"""Either marks a passage that the LLM has yet to read. Only release 0.1.0 wrote the second."""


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
    """What one retained item said about itself. A document is one part, or several after appends."""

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
    """One message or paragraph. On the wire it is a chunk."""

    key: int = 0
    bank: int
    document: int
    document_id: str = ""
    part: int | None
    position: int | None
    """None once a newer version of the document has withdrawn it. It stays until that version is processed."""
    role: Role
    speaker: str = ""
    text: str
    digest: str
    said_at: datetime | None
    utc_offset: int = 0
    """Minutes, as the caller wrote the time: "yesterday" is counted from the speaker's day."""
    recorded_at: datetime
    as_is: bool = False
    """It becomes one memory, word for word, with no sifting or reconciling."""
    job: int | None = None
    """The job that has yet to process it."""
    left_out: str | None = None
    """Why nothing of it was kept."""
    episode: int | None = None
    for_llm: ForLlm | None = None
    extractor_version: int | None = None
    """Of the extractor that its memories come from. None is release 0.1.0's, or not known."""

    @property
    def is_from_program(self) -> bool:
        """Whether a tool or the system wrote it."""
        return self.role in ("tool", "system")

    @property
    def is_spoken(self) -> bool:
        """Whether it is a turn of a conversation that the extractor reads."""
        return self.role in SPEAKING and not self.as_is


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    """One stretch of work in a document, from the report of a problem onwards."""

    key: int = 0
    bank: int
    document: int
    problem: str
    solved: bool = False
