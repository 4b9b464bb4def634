"""What Hermes's state.db records of its memory files. It is only ever read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from memsift.domain.errors import StoreError

_PLAUSIBLE_TIME = "BETWEEN 0 AND 1e10"


@dataclass(frozen=True, slots=True)
class CallRow:
    id: int
    session: str
    at: float
    calls: str


class HermesHistory:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def memory_calls(self) -> list[CallRow]:
        """The messages that may have called the memory tool, oldest first."""
        rows = self._connection.execute(
            "SELECT id, session_id, timestamp, tool_calls FROM messages"
            f""" WHERE instr(tool_calls, '"memory"') AND timestamp {_PLAUSIBLE_TIME} ORDER BY id"""
        )
        return [CallRow(*row) for row in rows]

    def user_messages_before(self, call: CallRow, count: int) -> list[str]:
        """No person speaks in a scheduled job or a subagent's session."""
        rows = self._connection.execute(
            "SELECT content FROM messages JOIN sessions ON sessions.id = session_id"
            " WHERE session_id = ? AND messages.id < ? AND role = 'user' AND typeof(content) = 'text'"
            " AND source NOT IN ('cron', 'subagent', 'tool') ORDER BY messages.id DESC LIMIT ?",
            (call.session, call.id, count),
        )
        return [content for (content,) in rows]

    def prompts(self) -> Iterator[tuple[float, str]]:
        """Each session's start and system prompt, oldest first."""
        return self._connection.execute(
            "SELECT started_at, system_prompt FROM sessions"
            f" WHERE typeof(system_prompt) = 'text' AND started_at {_PLAUSIBLE_TIME} ORDER BY started_at"
        )


@contextmanager
def open_history(path: Path) -> Iterator[HermesHistory]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield HermesHistory(connection)
    except sqlite3.Error as error:
        raise StoreError(f"cannot read {path}: {error}") from None
