"""A Hermes session, in which several authors may take turns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ...common.clock import now
from ...common.files import Json
from ...common.session import Session
from .undo import fingerprint

MOST_UNDONE = 50


@dataclass
class Chat(Session):
    began: str = field(default_factory=now)
    notes_checked: str = field(default_factory=now)
    turns: list[Json] = field(default_factory=list)
    """For each recent turn: the message's fingerprint, its start and end times, and the documents its tools made."""
    undone_row: int = 0
    """The id of the last message in Hermes's state.db that is known to be undone."""
    owner: str | None = None
    """Whose memories `known` lists."""
    others: dict[str, dict[str, str | None]] = field(default_factory=dict)
    """`known` for each other owner. Asked about another's memory, the server would say that it is deleted."""
    stored: list[str] = field(default_factory=list)
    """The fingerprints of the messages that have been spooled."""

    def turn_to(self, owner: str) -> None:
        if self.owner not in (None, owner):
            self.others = self.others | {str(self.owner): self.known}
            self.known = self.others.pop(owner, {})
        self.owner = owner

    def note_turn(self, **turn: Any) -> None:
        self.turns = [*self.turns, turn][-MOST_UNDONE:]

    def take_undone(self, undone: dict[int, str]) -> list[Json]:
        """Remove and return the trailing turns whose messages are in `undone`."""
        left, taken = list(undone.values()), []
        while self.turns and self.turns[-1]["message"] in left:
            taken.append(self.turns.pop())
            left.remove(taken[-1]["message"])
        self.undone_row = max([self.undone_row, *undone])
        return taken

    def note_stored(self, texts: Iterable[str]) -> None:
        self.stored = list(dict.fromkeys([*self.stored, *map(fingerprint, texts)]))

    def forget_blocks(self) -> None:
        super().forget_blocks()
        self.notes_checked = self.began
        self.others = {owner: dict.fromkeys(known) for owner, known in self.others.items()}
