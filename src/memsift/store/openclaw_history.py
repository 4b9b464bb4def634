"""Reading the transcripts in OpenClaw's SQLite file. Its other tables, which hold credentials, are never read."""

from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memsift.store.hermes_history import open_read_only


def sessions(path: Path) -> Iterator[tuple[dict[str, Any], Iterator[dict[str, Any]]]]:
    """Each session's row, and its events in order. A session that was rewound is left out for its successor."""
    with open_read_only(path) as connection:
        connection.row_factory = Row
        has_windows = connection.execute("SELECT 1 FROM pragma_table_info('session_windows')").fetchone()
        windows = [dict(row) for row in connection.execute("SELECT * FROM session_windows")] if has_windows else []
        by_id = {window["session_id"]: window for window in windows}
        rewound = {each.get("previous_session_id") for each in windows if each.get("reason") in ("rewind", "switch")}
        for (name,) in connection.execute("SELECT DISTINCT session_id FROM transcript_events").fetchall():
            if name not in rewound:
                events = connection.execute(
                    "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", (name,)
                )
                yield by_id.get(name, {"session_id": name}), map(dict, events)
