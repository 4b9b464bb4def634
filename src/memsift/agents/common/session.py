"""What one session has been told. It is kept on disk, as ids, since agents resend old blocks after a resume."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from .files import Json, read_json, write_json
from .server import segment

MOST_KNOWN = 500
KEPT_SECONDS = 90 * 24 * 3600
NO_BRIEFING: Json = {"memories": [], "conflicts": [], "lapsed": []}


@dataclass
class Session:
    id: str
    known: dict[str, str | None] = field(default_factory=dict)
    """The version of each memory that the session was given, by id."""
    conflicts: list[str] = field(default_factory=list)
    preferences: list[str] | None = None
    """The ids of the preferences in the system prompt; None until the server has been asked."""

    @classmethod
    def load(cls, folder: Path, session_id: str) -> Self:
        with suppress(TypeError):
            return cls(**read_json(_path(folder, session_id)))
        return cls(session_id)

    def save(self, folder: Path) -> None:
        write_json(_path(folder, self.id), asdict(self))

    def tell(self, records: Iterable[Json]) -> None:
        self.known |= {record["id"]: record["version"] for record in records}
        self.known = dict(list(self.known.items())[-MOST_KNOWN:])

    def take_preferences(self, reply: Json) -> list[Json]:
        """Note the standing preferences in the server's reply, and return them."""
        records: list[Json] = reply.get("memories", [])
        self.preferences = [record["id"] for record in records]
        self.tell(records)
        return records

    def forget_blocks(self) -> None:
        """Allow memories to be sent again, since compression or an undo may have dropped their blocks."""
        self.known = {name: seen if name in (self.preferences or ()) else None for name, seen in self.known.items()}
        self.conflicts = []

    def take_in(self, briefing: Json) -> Json:
        """Note all that a briefing says, and return it without the conflicts that were raised before."""
        pairs = {f"{pair['newer']['id']} {pair['older']['id']}": pair for pair in briefing["conflicts"]}
        conflicts = [pair for name, pair in pairs.items() if name not in self.conflicts]
        self.conflicts = list(dict.fromkeys([*self.conflicts, *pairs]))
        for lapse in briefing["lapsed"]:
            self.known.pop(lapse["id"], None)
        disputed = [record for pair in conflicts for record in pair.values()]
        self.tell(
            [*briefing["memories"], *disputed, *(each["instead"] for each in briefing["lapsed"] if each["instead"])]
        )
        memories = [record for record in briefing["memories"] if record not in disputed]
        return briefing | {"memories": memories, "conflicts": conflicts}


def forget_old_sessions(folder: Path) -> None:
    for path in (folder / "sessions").glob("*.json"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()


def file_stem(session_id: str) -> str:
    return segment(session_id)[-200:]


def _path(folder: Path, session_id: str) -> Path:
    return folder / "sessions" / f"{file_stem(session_id)}.json"
