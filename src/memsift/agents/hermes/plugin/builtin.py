"""Hermes's own MEMORY.md and USER.md: reading them, and mirroring what is written to them."""

import hashlib
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...common.files import read_json, write_json
from ...common.settings import state_folder
from ...common.spool import Spool
from .author import Author

FILES = ("MEMORY.md", "USER.md")

Entry = tuple[str, str]
"""The name of a file, and the text of an entry in it."""


def read_entries(profile: Path) -> list[Entry]:
    found: list[Entry] = []
    for name in FILES:
        path = profile / "memories" / name
        text = path.read_text("utf-8-sig", "replace") if path.exists() else ""
        found += [(name, entry) for entry in _split(text)]
    return list(dict.fromkeys(found))


def _split(text: str) -> list[str]:
    return [entry for part in text.split("\n§\n") if (entry := part.strip())]


class Mirror:
    """Mirrors each newly written entry as a document, which is deleted when the entry is.

    The files are diffed, since Hermes reports no background review or hand edit, and only part of a removed entry.
    Entries that were there at first are left out: they have no date, so could displace something newer.
    """

    def __init__(self, profile: Path, spool: Spool) -> None:
        self._profile, self._spool = profile, spool
        self._path = state_folder(profile) / "mirror.json"
        self._lock = threading.Lock()

    def update(self, author: Author, item_for: Callable[[str], dict[str, Any]], written: str = "") -> bool:
        """Spool the files' changes, and return whether there were any. `written` is what the agent just wrote."""
        with self._lock:
            entries = {self._document_id(entry): entry for entry in read_entries(self._profile)}
            state = read_json(self._path)
            seen, mirrored = set(state.get("seen", entries)), set(state.get("mirrored", ()))
            owners = sorted({*state.get("owners", ()), "" if author.is_bot else author.owner} - {""})
            # All users of a gateway share the files. With several users, an entry of unknown author is not mirrored.
            unseen = entries.keys() - seen if len(owners) <= 1 and not author.is_bot else set()
            reported = {name for name, (_, text) in entries.items() if text in _split(written)}
            added, removed = (unseen | reported) - mirrored, mirrored - entries.keys()
            for name in sorted(removed):
                self._spool.delete(name)
            for name, (file, text) in entries.items():
                if name in added:
                    self._spool.retain(item_for(text) | {"document_id": name, "context": file})
            fresh = {"seen": sorted(entries), "mirrored": sorted((mirrored | added) - removed), "owners": owners}
            if fresh != state:
                write_json(self._path, fresh)
        return bool(added or removed)

    def _document_id(self, entry: Entry) -> str:
        digest = hashlib.sha256(f"{self._profile}\n{entry[1]}".encode(errors="replace")).hexdigest()
        return f"{entry[0]}-{digest[:20]}"
