"""What the gate's classifiers are given, and what they say of it. `training/LABELS.md` defines the labels."""

from dataclasses import dataclass
from typing import Literal, get_args

Voice = Literal["user", "assistant", "friend", "note"]
"""`friend` is a named person talking to another person, and `note` is plain text."""

VOICES: tuple[Voice, ...] = get_args(Voice)
LEFT_OUT = ("chat", "ask", "task", "problem", "try", "maybe", "paste", "echo", "info")
LASTING = ("fact", "pref", "decision", "event", "lesson", "cause", "fix")
PASSING = ("now", "ref")
KEPT = LASTING + PASSING
LABELS = LEFT_OUT + KEPT
TOPICS = ("business", "infra", "dev_tools", "code", "content", "research", "personal", "other")


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    voice: Voice
    before: str = ""
    """The sentence before it, whoever said that."""
    opens: bool = True
    """Whether it is the first of its message."""

    @property
    def setting(self) -> int:
        """One number for who says it and where. A note has no turns to open."""
        return 2 * VOICES.index(self.voice) + (self.opens or self.voice == "note")


@dataclass(frozen=True, slots=True)
class Reading:
    labels: dict[str, float]
    topics: dict[str, float]
    leans: float
    """The probability that it cannot be understood without the sentence before."""
    core: tuple[int, int]
    """Its characters without the filler around them."""
    seams: dict[int, float]
    """Where further statements may start within it, and how likely each is."""

    def share(self, labels: tuple[str, ...]) -> float:
        return sum(self.labels[label] for label in labels)

    def likeliest(self, labels: tuple[str, ...]) -> str:
        return max(labels, key=self.labels.__getitem__)
