"""Candidates: extracted statements that have yet to be reconciled with the bank."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memsift.domain.memory import Memory, Step
from memsift.domain.source import Part, Passage
from memsift.domain.statement import Relation, Statement
from memsift.models.judge import Claim
from memsift.models.registry import Vector

Other = tuple[Literal["memory", "candidate", "ruling"], int]
"""What a candidate is compared with: a memory's key, an earlier candidate's index in the batch, or a ruling's key."""


@dataclass(slots=True, kw_only=True)
class Candidate:
    statement: Statement
    sentence: str
    passage: Passage
    part: Part
    said_at: datetime | None
    vector: Vector | None = None
    named: tuple[int, ...] = ()
    """Memories that the extractor named as related. They are compared however low their similarity."""
    relations: dict[Other, Relation] = field(default_factory=dict)
    """The relation to each compared item, always of the later statement to the earlier."""

    @classmethod
    def of(cls, memory: Memory, step: Step | None = None, *, changes: bool = False) -> "Candidate":
        """Build a candidate from an existing memory, with a placeholder passage and part."""
        labels: dict[str, Any] = {name: getattr(memory, name) for name in ("type", "origin", "kind", "topic", "stage")}
        passage = Passage(
            key=memory.passage or 0,
            bank=memory.bank,
            document=0,
            document_id=memory.document_id or "",
            part=None,
            position=memory.position,
            role="text",
            text=memory.text,
            digest="",
            said_at=memory.said_at,
            recorded_at=memory.recorded_at,
        )
        return cls(
            statement=Statement(text=memory.text, step=step, changes=changes, **labels),
            sentence=memory.text,
            passage=passage,
            part=Part(bank=memory.bank, document=0, owner=memory.owner, tags=memory.tags),
            said_at=memory.last_said,
        )

    @property
    def time(self) -> datetime:
        return self.said_at or self.passage.recorded_at

    @property
    def owner(self) -> str:
        return self.part.owner

    @property
    def tags(self) -> list[str]:
        return self.part.tags

    @property
    def claim(self) -> Claim:
        return Claim(self.statement.text, self.vector)
