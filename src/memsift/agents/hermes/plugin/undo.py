"""Finding which turns `/undo` removed. Hermes does not report them, so its state.db is read."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

_UNDONE = """
SELECT id, content FROM messages WHERE session_id = ? AND id > ? AND role = 'user' AND NOT active AND NOT compacted
"""


def fingerprint(message: str) -> str:
    return hashlib.sha256(" ".join(message.split()).encode(errors="replace")).hexdigest()[:16]


def undone_messages(profile: Path, session_id: str, after: int) -> dict[int, str] | None:
    """The fingerprints of the user's undone messages, by row. None if there is no record to read."""
    try:
        with closing(
            sqlite3.connect(f"{(profile / 'state.db').resolve().as_uri()}?mode=ro", timeout=1, uri=True)
        ) as db:
            return {row: fingerprint(str(content)) for row, content in db.execute(_UNDONE, (session_id, after))}
    except sqlite3.Error:
        return None
