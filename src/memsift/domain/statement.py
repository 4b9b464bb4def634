"""What the models propose. Code decides what becomes of it."""

from dataclasses import dataclass

from memsift.domain.memory import Kind, MemoryType, Origin, Stage, Step


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """Words that stand alone and may become a memory. One that is stored as it is has no labels."""

    text: str
    type: MemoryType = "world"
    origin: Origin = "user"
    kind: Kind | None = None
    topic: str | None = None
    stage: Stage | None = None
    step: Step | None = None
    """The part that it plays in a piece of work."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    """What the gate made of one sentence or block."""

    sentence: str
    label: str
    """One word for it, such as `pref`, `try` or `recalled`. `problem` opens an episode."""
    why: str
    """The same for people. It never quotes the sentence."""
    confidence: float = 1.0
    statement: Statement | None = None


@dataclass(frozen=True, slots=True)
class Relation:
    """How a later statement bears on an earlier one, as probabilities. The rest is "both hold"."""

    same: float = 0.0
    replaces: float = 0.0
