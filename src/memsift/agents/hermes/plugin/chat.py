"""A Hermes session, in which several authors may take turns."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...common.session import Session
from .undo import fingerprint


@dataclass
class Chat(Session):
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

    def note_stored(self, texts: Iterable[str]) -> None:
        self.stored = list(dict.fromkeys([*self.stored, *map(fingerprint, texts)]))

    def forget_blocks(self) -> None:
        super().forget_blocks()
        self.others = {owner: dict.fromkeys(known) for owner, known in self.others.items()}
