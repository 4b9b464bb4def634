"""What the doctor is given, and what it finds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from memsift.domain.memory import Memory

Verdict = Literal["keep", "stale", "conflict", "redundant", "misplaced", "secret"]
Action = Literal["keep", "remove", "edit", "choose", "archive", "move", "mask"]
"""`edit` fixes one sentence, `choose` leaves a conflict to the user, `archive` moves to the bank, `move` to USER.md."""
Format = Literal["markdown", "hermes"]
Loading = Literal["always", "on_demand", "log"]
"""A `log` is for one day or one occasion, so it is checked only for secrets."""

LONGEST_FILE = 200_000
MOST_ENTRIES = 3000


@dataclass(frozen=True, slots=True)
class Writing:
    """One call of Hermes's memory tool that wrote an entry."""

    at: datetime
    heard: list[str]
    """The user's last messages before the call."""


@dataclass(frozen=True, slots=True)
class EntryHistory:
    writings: list[Writing] = field(default_factory=list)
    seen_at: datetime | None = None
    """The earliest time at which the entry is known to have been there."""

    @property
    def written_at(self) -> datetime | None:
        return max((writing.at for writing in self.writings), default=None)


@dataclass(frozen=True, slots=True)
class MemoryFile:
    name: str
    text: str
    limit: int | None = None
    enabled: bool = True
    histories: dict[int, EntryHistory] = field(default_factory=dict)
    """Each entry's history, by its index in the file."""
    modified_at: datetime | None = None
    format: Format = "markdown"
    agents: tuple[str, ...] = ()
    """The agents that load it."""
    scope: str = ""
    """What its rules apply to, such as a folder. Empty for everything. Only files of one scope are compared."""
    project: str | None = None
    loading: Loading = "always"
    used: int | None = None
    unit: str = "characters"
    """What `used` and `limit` count."""
    unread_lines: tuple[int, int] | None = None
    """The first and last line that the agent's limit cuts off."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Entry:
    file: str
    index: int
    text: str = field(compare=False)
    """The entry's text, with secrets masked."""
    history: EntryHistory = field(default_factory=EntryHistory, compare=False)
    lines: tuple[int, int] | None = field(default=None, compare=False)
    """Its first and last line in a Markdown file, from 1."""
    headings: tuple[str, ...] = field(default=(), compare=False)
    """What it stands under, outermost first: headings, a line that leads into its list, and parent items."""
    is_numbered: bool = field(default=False, compare=False)
    has_children: bool = field(default=False, compare=False)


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


@dataclass(frozen=True, slots=True)
class Proposal:
    """A memory of the bank that a file lacks."""

    file: str
    memory: Memory
    recalls: int
