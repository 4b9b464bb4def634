"""The messages of a turn that has not ended, which wait on disk, since each hook is a new process.

They go to the server together, or a reply that repeats a prompt's private text would not be recognised.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from .clock import now
from .files import Json
from .session import file_stem
from .spool import Spool

ABANDONED_SECONDS = 6 * 3600


class OpenTurn:
    def __init__(self, folder: Path, session_id: str) -> None:
        self._path = folder / "turns" / f"{file_stem(session_id)}.jsonl"

    def add(self, role: str, text: str, item: Json) -> None:
        """`item` has the other fields to retain it with. It is one appended line, since hooks may run at once."""
        # The empty name keeps a message that starts with "Error:" from being read as someone else's.
        message = {"role": role, "name": "", "content": text, "timestamp": now()}
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with open(self._path, "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(f"\n{json.dumps([message, item])}".encode())

    def end(self, spool: Spool) -> None:
        _end(self._path, spool)


def end_abandoned_turns(folder: Path, spool: Spool) -> None:
    """An agent that was killed ends no turn."""
    for path in (folder / "turns").glob("*.jsonl"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                _end(path, spool)


def _end(path: Path, spool: Spool) -> None:
    entries = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # A line may be half written.
                entries.append(json.loads(line))
        if entries:
            content = json.dumps([message for message, _ in entries], ensure_ascii=False)
            spool.retain(entries[0][1] | {"content": content, "timestamp": now()})
        path.unlink()
