"""Keys, and what their holders may do."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

Level = Literal["read", "write", "admin"]
"""Each includes those before it: looking; storing and correcting; settings and whatever cannot be undone."""
LEVELS: tuple[Level, ...] = get_args(Level)
SERVER_KEY = "server.key"
"""The file in the home folder where a running server leaves a key for the command line."""


@dataclass(frozen=True, slots=True)
class Grant:
    level: Level
    banks: frozenset[str] | None = None
    """None stands for every bank, and for the store as a whole."""
    name: str | None = None
    """The name of the key. The owner has none."""

    def allows(self, bank_id: str | None, level: Level) -> bool:
        """With no bank, it asks about the store as a whole."""
        return (self.banks is None or bank_id in self.banks) and LEVELS.index(level) <= LEVELS.index(self.level)

    def signed(self, actor: str) -> str:
        """For the audit trail. A caller may call itself anything, but cannot choose its key's name."""
        return f"{actor} (key {self.name})" if self.name else actor


OWNER = Grant("admin")


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    key: int = 0
    name: str
    digest: str
    level: Level
    banks: list[str] | None
    created_at: datetime
    revoked_at: datetime | None = None

    def grant(self) -> Grant | None:
        banks = None if self.banks is None else frozenset(self.banks)
        return None if self.revoked_at else Grant(self.level, banks, self.name)


def digest_of(secret: str) -> str:
    """A key is 256 random bits, which no list of guesses holds, so neither a salt nor a slow hash would add a thing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
