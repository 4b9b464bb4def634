"""The output of the extractor and the judge: statements, segments and relations."""

from dataclasses import dataclass

from memsift.domain.memory import Kind, MemoryType, Origin, Stage, Step


@dataclass(frozen=True, slots=True)
class Quote:
    """An exact quotation from a passage."""

    passage: int
    words: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """A self-contained statement that may become a memory. A verbatim one has no labels."""

    text: str
    type: MemoryType = "world"
    origin: Origin = "user"
    kind: Kind | None = None
    topic: str | None = None
    stage: Stage | None = None
    step: Step | None = None
    """The statement's role in an episode: cause, fix or prevention."""
    quotes: tuple[Quote, ...] = ()
    """Words taken from outside the statement's own sentence: a subject, a chosen option, a heading or a cause."""
    is_doubtful: bool = False
    """The extractor is unsure, so the memory gets a short lifetime until it is said again."""
    changes: bool = False
    """The wording announces a change or a correction of something earlier."""
    only_corrects: bool = False
    """The statement only retracts something, and is dropped if no memory matches."""
    forgets: bool = False
    """The statement is a request to forget, not a memory. `text` names what to forget."""
    entities: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    by_llm: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    """What the extractor made of one clause, sentence or block of a passage."""

    sentence: str
    label: str
    """A one-word label, such as `pref`, `try` or `recalled`. `problem` opens an episode."""
    why: str
    """The label explained for people. It never quotes the sentence."""
    confidence: float = 1.0
    statement: Statement | None = None
    withdraws: Quote | None = None
    """Earlier words that this segment retracts. Its statement, if any, replaces them."""


@dataclass(frozen=True, slots=True)
class Relation:
    """The probabilities that a later statement repeats or replaces an earlier one. The remainder is "both hold"."""

    same: float = 0.0
    replaces: float = 0.0
    cosine: float = 1.0
    """The similarity of the two statements, if measured. A request to forget has only this field."""
    is_guess: bool = False
    """The probabilities are a fallback, because the model that should have read the pair is missing."""
