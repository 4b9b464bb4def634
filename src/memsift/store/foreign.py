"""Reading Hermes Agent's SQLite files, which are never written to."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from memsift.domain.errors import InvalidError

SIGNATURE = b"SQLite format 3\0"

Row = dict[str, Any]


class ForeignStore:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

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
def opened(path: Path) -> Iterator[ForeignStore]:
    """One consistent view, with the rows that are still in the write-ahead log."""
    path = path.resolve()
    # With no log beside it nothing has it open, and `immutable` keeps SQLite from making files in its folder.
    is_in_use = any(path.with_name(path.name + ending).exists() for ending in ("-wal", "-journal"))
    address = f"{path.as_uri()}?{'mode=ro' if is_in_use else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")
            yield ForeignStore(connection)
    except sqlite3.Error as error:
        raise InvalidError(f"{path}: the database cannot be read: {error}") from None
