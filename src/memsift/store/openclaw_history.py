"""Reading the transcripts in OpenClaw's SQLite file. Its other tables, which hold credentials, are never read."""

from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memsift.store.hermes_history import open_read_only

_EVENTS = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"


def sessions(path: Path) -> Iterator[tuple[dict[str, Any], Iterator[dict[str, Any]]]]:
    """Each session's row, and its events in order.

    Rewinding copies a session under a new id and the same key. Of such copies, only the newest is given.
    """
    with open_read_only(path) as connection:
        connection.row_factory = Row
        has_windows = connection.execute("SELECT 1 FROM pragma_table_info('session_windows')").fetchone()
        windows = [dict(row) for row in connection.execute("SELECT * FROM session_windows")] if has_windows else []
        by_id = {window["session_id"]: window for window in windows}
        newest = {}
        names = "SELECT session_id FROM transcript_events GROUP BY 1 ORDER BY max(rowid)"
        for (name,) in connection.execute(names).fetchall():
            session = by_id.get(name, {"session_id": name})
            first = dict(
                connection.execute(f"{_EVENTS} LIMIT 1 OFFSET 1", (name,)).fetchone() or {}
            )  # After the header.
            newest[session.get("session_key", name), first.get("event_json") or first.get("event_zstd")] = session
        for session in newest.values():
            yield session, map(dict, connection.execute(_EVENTS, (session["session_id"],)))
