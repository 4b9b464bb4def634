"""What the models propose. Code decides what becomes of it."""

from dataclasses import dataclass

from memsift.domain.memory import Kind, MemoryType, Origin, Stage, Step


@dataclass(frozen=True, slots=True)
class Quote:
    """Some words of a passage, exactly as it has them."""

    passage: int
    words: str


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
    quotes: tuple[Quote, ...] = ()
    """What it takes from outside its own sentence: a subject, a chosen option, a heading, a cause."""
    is_doubtful: bool = False
    """It has a short life until it is said again."""
    changes: bool = False
    """Its words say that it changes or corrects something earlier."""
    only_corrects: bool = False
    """It takes something back, and is worth nothing if that is not there."""
    forgets: bool = False
    """It is no memory. It names what the user asks to have forgotten."""
    entities: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    by_llm: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    """What the extractor made of one clause, sentence or block of a passage."""

    sentence: str
    label: str
    """One word for it, such as `pref`, `try` or `recalled`. `problem` opens an episode."""
    why: str
    """The same for people. It never quotes the sentence."""
    confidence: float = 1.0
    statement: Statement | None = None
    withdraws: Quote | None = None
    """Earlier words that no longer hold. Its statement, if it has one, takes their place."""


@dataclass(frozen=True, slots=True)
class Relation:
    """How a later statement relates to an earlier one, as probabilities. The rest is "both hold"."""

    same: float = 0.0
    replaces: float = 0.0
    cosine: float = 1.0
    """Of their meanings, where it was measured. A request to forget has only this."""
    is_guess: bool = False
    """The model that should have read the pair is missing."""
