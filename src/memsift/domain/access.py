"""API keys and their permissions."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

Level = Literal["read", "write", "admin"]
"""Each level includes the earlier ones: reading; storing and correcting; settings and irreversible actions."""
LEVELS: tuple[Level, ...] = get_args(Level)
LOOPBACK = ("127.0.0.1", "localhost", "::1")
"""The hosts that no proxy can reach."""
SERVER_KEY = "server.key"
"""The file in the home folder where a running server leaves a key for the command line."""


@dataclass(frozen=True, slots=True)
class Grant:
    level: Level
    banks: frozenset[str] | None = None
    """None stands for every bank, and for the store as a whole."""
    name: str | None = None
    """The name of the API key. None for the owner."""

    def allows(self, bank_id: str | None, level: Level) -> bool:
        """Whether `level` is granted on the bank, or on the whole store if `bank_id` is None."""
        return (self.banks is None or bank_id in self.banks) and LEVELS.index(level) <= LEVELS.index(self.level)

    def signed(self, actor: str) -> str:
        """The actor with the key's name, for the audit trail. A caller can choose the first but not the second."""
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
    """Hash an API key. Keys are 256 random bits and cannot be guessed, so no salt or slow hash is needed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
