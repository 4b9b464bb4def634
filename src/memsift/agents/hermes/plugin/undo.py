"""Finding which turns `/undo` removed. Hermes does not report them, so its state.db is read."""

import hashlib
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

# Compression flags the messages that it keeps in the same way, and stores them again with the same timestamp.
_UNDONE = """
SELECT max(id), content, active, compacted FROM messages WHERE session_id = ? AND id > ? AND role = 'user'
GROUP BY timestamp HAVING NOT active AND NOT compacted
"""


def fingerprint(message: str) -> str:
    """A hash that is the same for a message in state.db and as a provider gets it, which is with secrets masked."""
    with suppress(ImportError):  # 0.19.0 masks nothing.
        from agent.redact import redact_for_egress

        message = redact_for_egress(redact_for_egress(message))  # A second pass may shorten a mask.
    return hashlib.sha256(" ".join(message.split()).encode(errors="replace")).hexdigest()[:16]


def undone_messages(profile: Path, session_id: str, after: int) -> dict[int, str] | None:
    """The fingerprints of the user's undone messages, by row. None if there is no record to read."""
    try:
        with closing(
            sqlite3.connect(f"{(profile / 'state.db').resolve().as_uri()}?mode=ro", timeout=1, uri=True)
        ) as db:
            return {row: fingerprint(str(content)) for row, content, *_ in db.execute(_UNDONE, (session_id, after))}
    except sqlite3.Error:
        return None
