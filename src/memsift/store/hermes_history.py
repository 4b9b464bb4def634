"""Reading Hermes Agent's SQLite files, which are never written to."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memsift.domain.errors import StoreError

Row = dict[str, Any]

UNATTENDED = ("cron", "subagent", "tool", "kanban", "curator", "a2a", "webhook", "msgraph_webhook")
"""The sources of sessions with no person in them. A `oneshot` is a person's `hermes -z`."""

_PLAUSIBLE_TIME = "BETWEEN 0 AND 1e10"


@dataclass(frozen=True, slots=True)
class CallRow:
    id: int
    session: str
    at: float
    calls: str


class HermesHistory:
    """What state.db records of the memory files, and of who uses Hermes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def chat_users(self) -> list[tuple[str, str]]:
        """The platform and the id of each user, the most frequent first."""
        query = (
            f"SELECT source, user_id FROM sessions WHERE user_id != '' AND source NOT IN {UNATTENDED}"
            " GROUP BY 1, 2 ORDER BY count(*) DESC"
        )
        return [(str(source), str(user)) for source, user in self._connection.execute(query)]

    def memory_calls(self) -> list[CallRow]:
        """The messages that may have called the memory tool, oldest first."""
        rows = self._connection.execute(
            "SELECT id, session_id, timestamp, tool_calls FROM messages"
            f""" WHERE instr(tool_calls, '"memory"') AND timestamp {_PLAUSIBLE_TIME} ORDER BY id"""
        )
        return [CallRow(*row) for row in rows]

    def user_messages_before(self, call: CallRow, count: int) -> list[str]:
        """No person speaks in a worker's session."""
        rows = self._connection.execute(
            "SELECT content FROM messages JOIN sessions ON sessions.id = session_id"
            " WHERE session_id = ? AND messages.id < ? AND role = 'user' AND typeof(content) = 'text'"
            f" AND source NOT IN {UNATTENDED} ORDER BY messages.id DESC LIMIT ?",
            (call.session, call.id, count),
        )
        return [content for (content,) in rows]

    def prompts(self) -> Iterator[tuple[float, str]]:
        """Each session's start and system prompt, oldest first. Newer Hermes keeps each prompt once, by its hash."""
        prompt = "system_prompt"
        if self._connection.execute("SELECT 1 FROM pragma_table_info('system_prompts')").fetchone():
            prompt = "coalesce((SELECT prompt FROM system_prompts WHERE hash = system_prompt_hash), system_prompt)"
        return self._connection.execute(
            f"SELECT started_at, {prompt} AS words FROM sessions"
            f" WHERE typeof(words) = 'text' AND started_at {_PLAUSIBLE_TIME} ORDER BY started_at"
        )


class HermesTables:
    """For an import: the Holographic fact store, or the conversations in state.db."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.row_factory = sqlite3.Row

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table. Older files have fewer."""
        return {row["name"] for row in self._rows("SELECT name FROM pragma_table_info(?)", table)}

    def facts(self) -> list[Row]:
        return self._rows("SELECT * FROM facts ORDER BY fact_id")

    def entities(self) -> list[Row]:
        linked = "SELECT fact_id, name FROM fact_entities JOIN entities USING (entity_id) ORDER BY entity_id"
        return self._rows(linked) if self.columns("fact_entities") and self.columns("entities") else []

    def sessions(self) -> list[Row]:
        return self._rows("SELECT * FROM sessions ORDER BY started_at, id")

    def messages(self, session_id: str) -> list[Row]:
        return self._rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", session_id)

    def _rows(self, query: str, *values: str) -> list[Row]:
        return list(map(dict, self._connection.execute(query, values)))


@contextmanager
def open_history(path: Path) -> Iterator[HermesHistory]:
    with open_read_only(path) as connection:
        yield HermesHistory(connection)


@contextmanager
def open_tables(path: Path) -> Iterator[HermesTables]:
    with open_read_only(path) as connection:
        yield HermesTables(connection)


@contextmanager
def open_read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view, with the rows that are still in the write-ahead log."""
    path = path.resolve()
    # With no log beside it nothing has it open, and `immutable` keeps SQLite from making files in its folder.
    is_in_use = any(path.with_name(path.name + ending).exists() for ending in ("-wal", "-journal"))
    address = f"{path.as_uri()}?{'mode=ro' if is_in_use else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise StoreError(f"cannot read {path}: {error}") from None
