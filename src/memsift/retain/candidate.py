"""A statement on its way to becoming a memory."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memsift.domain.memory import Memory, Step
from memsift.domain.source import Part, Passage
from memsift.domain.statement import Relation, Statement
from memsift.models.judge import Claim
from memsift.models.registry import Vector

Other = tuple[Literal["memory", "candidate", "ruling"], int]
"""A memory's key, the place of an earlier candidate of the same batch, or a ruling's key."""


@dataclass(slots=True, kw_only=True)
class Candidate:
    statement: Statement
    sentence: str
    passage: Passage
    part: Part
    said_at: datetime | None
    vector: Vector | None = None
    named: tuple[int, ...] = ()
    """The memories that its extractor says it bears on, however far from it they are."""
    relations: dict[Other, Relation] = field(default_factory=dict)
    """Each of the later on the earlier, whichever of the two this one is."""

    @classmethod
    def of(cls, memory: Memory, step: Step | None = None, *, changes: bool = False) -> "Candidate":
        """The candidate that would make a memory which exists already. Its source stands in for the real one."""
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
