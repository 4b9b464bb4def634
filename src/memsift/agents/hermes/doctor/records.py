"""What the doctor is given, and what it finds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from memsift.domain.memory import Memory

FileName = Literal["MEMORY.md", "USER.md"]
Verdict = Literal["keep", "stale", "conflict", "redundant", "misplaced", "secret"]
Action = Literal["keep", "remove", "edit", "choose", "archive", "move", "mask"]
"""`edit` fixes one sentence, `choose` leaves a conflict to the user, `archive` moves to the bank, `move` to USER.md."""

MEMORY: FileName = "MEMORY.md"
USER: FileName = "USER.md"

LONGEST_FILE = 200_000
MOST_ENTRIES = 3000
NEARLY_FULL = 0.9


@dataclass(frozen=True, slots=True)
class Writing:
    """One call of Hermes's memory tool that wrote an entry."""

    at: datetime
    heard: list[str]
    """The user's last messages before the call."""


@dataclass(frozen=True, slots=True)
class Past:
    writings: list[Writing] = field(default_factory=list)
    seen_at: datetime | None = None
    """When a session's prompt, or an earlier run of the doctor, first held the entry."""

    @property
    def written_at(self) -> datetime | None:
        return max((writing.at for writing in self.writings), default=None)


@dataclass(frozen=True, slots=True)
class MemoryFile:
    name: FileName
    text: str
    limit: int
    enabled: bool = True
    pasts: dict[int, Past] = field(default_factory=dict)
    """Each entry's history, by its index in the file."""


@dataclass(frozen=True, slots=True)
class Entry:
    file: str
    index: int
    text: str = field(compare=False)
    """The entry's text, with secrets masked."""
    past: Past = field(compare=False)


@dataclass(frozen=True, slots=True)
class Diagnosis:
    verdict: Verdict
    reason: str
    action: Action
    pair: Entry | None = None
    memory: Memory | None = None
    """The bank's memory that is the evidence against the entry."""
    sentence: str | None = None
    """The faulty sentence, if the entry also holds other things."""
    edited: str | None = None
    """The entry without the faulty sentence, if removing it loses nothing else."""
