"""Watching for entries that become outdated after Hermes froze them into the system prompt."""

import logging
import threading
from pathlib import Path
from typing import Any

from ...common.server import Server, ServerError
from ...common.spool import Spool
from .builtin import read_entries

log = logging.getLogger(__name__)

CHECK_SECONDS = 60
MOST_NOTES, LONGEST_NOTE = 2000, 100_000


class Notes:
    """Checks the frozen entries in the background when a turn ends, since the server may need a slow model."""

    def __init__(self, profile: Path, server: Server, spool: Spool, owner: str, since: str) -> None:
        self._profile, self._server, self._spool, self._owner = profile, server, spool, owner
        self.since = since
        self._checked_until = since
        self._frozen = read_entries(profile)[:MOST_NOTES]
        self._lapsed: dict[tuple[str, str], dict[str, Any]] = {}
        self._thread: threading.Thread | None = None
        self._awaited: threading.Thread | None = None
        self._lock = threading.Lock()

    def check(self) -> None:
        with self._lock:
            if self._frozen and not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._ask, name="memsift-notes", daemon=True)
                self._thread.start()

    def take_lapsed(self, seconds: float) -> list[dict[str, Any]]:
        """The outdated entries, each returned once. One that is found too late for this turn comes in the next."""
        if self._thread and self._thread is not self._awaited:
            self._awaited = self._thread  # A slow check delays one turn, not every turn.
            self._thread.join(max(seconds, 0))
        on_disk = set(read_entries(self._profile))
        with self._lock:
            gone = {entry: {"sentence": entry[1], "instead": None} for entry in self._frozen if entry not in on_disk}
            lapsed = {entry: found for entry, found in (gone | self._lapsed).items() if entry in self._frozen}
            self._frozen = [entry for entry in self._frozen if entry not in lapsed]
            self._lapsed, self.since = {}, self._checked_until
        return [found | {"file": entry[0], "removed": entry in gone} for entry, found in lapsed.items()]

    def _ask(self) -> None:
        self._spool.wait(CHECK_SECONDS)
        entries = self._frozen
        notes = [text[:LONGEST_NOTE] for _, text in entries]
        try:
            body = {"notes": notes, "owner": self._owner, "since": self._checked_until}
            reply = self._server.call("POST", "~/agent/check-notes", body, seconds=CHECK_SECONDS)
        except ServerError as error:
            log.debug("The built-in memory was not checked: %s", error)
            return
        with self._lock:
            self._lapsed |= {entries[found["index"]]: found for found in reply["lapsed"]}
            self._checked_until = reply["as_of"]
