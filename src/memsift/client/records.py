"""What the Python API returns. The fields are those of the HTTP API."""

from datetime import datetime

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from memsift.domain.memory import Kind, MemoryType, Origin, Stage, State
from memsift.domain.source import Role


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Memory(Record):
    id: str
    text: str
    type: MemoryType
    kind: Kind | None
    topic: str | None
    stage: Stage | None
    origin: Origin
    status: State = "valid"
    tags: list[str]
    project: str | None = None
    metadata: dict[str, str]
    document_id: str | None
    mentioned_at: datetime | None


class Passage(Record):
    """A message or a paragraph, as it was retained."""

    chunk_id: str | None
    document_id: str
    text: str = Field(validation_alias=AliasChoices("chunk_text", "text"))
    role: Role
    speaker: str | None
    said_at: datetime | None


class Retained(Record):
    document_id: str
    memories: list[Memory]
    """Those that it made or added to. Empty if the call did not wait."""
    operation_id: str | None
    warnings: list[str]


class Answer(Record):
    text: str
    memories: list[Memory]
    sources: list[Passage]
    """Quoted where no memory answers."""
    warnings: list[str]


class Change(Record):
    changed_at: datetime
    action: str
    action_id: str
    actor: str
    reason: str | None


class Provenance(Record):
    memory: Memory
    sources: list[Passage]
    replaced: list[Memory]
    replaced_by: Memory | None
    history: list[Change]
    recall_count: int


class Changed(Memory):
    action_id: str
    """For `verify` and `undo`."""


class StaleMemory(Record):
    id: str
    text: str


class Corrected(Changed):
    stale: list[StaleMemory]
    """Other memories that still carry the old value."""


class Erasure(Record):
    matched: bool
    action_id: str | None
    memory_ids: list[str]
    sentence_count: int
    sentences: list[str] | None
    """Only a preview has the words."""
    still_in: list[str]
    out_of_reach: list[str]


class Check(Record):
    name: str
    passed: bool
    failures: list[str]


class Verification(Record):
    passed: bool
    steps: list[Check]

    def __bool__(self) -> bool:
        return self.passed


class Example(Record):
    text: str
    id: str | None
    other: str | None


class Finding(Record):
    name: str
    severity: str
    count: int
    title: str
    fix: str
    examples: list[Example]


class Audit(Record):
    total: int
    shares: dict[str, int]
    basis: str
    findings: list[Finding]


class Changes(Record):
    count: int
    examples: list[Example]


class Cleaning(Record):
    changes: dict[str, Changes]
    before: dict[str, int]
    after: dict[str, int]
    applied: bool
    action_id: str | None
    confirm: str
