"""The spool: a disk queue that keeps items to retain until the server has accepted them."""

import logging
import os
import threading
import time
from itertools import takewhile
from pathlib import Path
from typing import Any

from .files import read_json, write_json
from .server import Server, ServerError, segment

log = logging.getLogger(__name__)

BATCH = 20
REQUEST_SECONDS = 60
LONGEST_PAUSE = 30
_HOPELESS = (400, 413, 422)


class Spool:
    """A queue with one file per entry, sent in order. Sending is idempotent, so agents can share it without a lock."""

    def __init__(self, folder: Path, server: Server) -> None:
        self._folder, self._server = folder, server
        self._state = threading.Condition()
        self._running = self._due = self._busy = False
        self.problem: str | None = None

    def retain(self, item: dict[str, Any]) -> None:
        self._add({"retain": item})

    def delete(self, document_id: str) -> None:
        self._add({"delete": document_id})

    def rewind(self, document_id: str, since: str, until: str) -> None:
        self._add({"rewind": document_id, "times": {"since": since, "until": until}})

    def waiting(self) -> list[Path]:
        return sorted(self._folder.glob("*.json"))

    def refused(self) -> list[Path]:
        return sorted(self._folder.glob("*.refused"))

    def flush(self) -> None:
        """Begin to deliver, in the background."""
        with self._state:
            self._due = self._busy = True
            self._state.notify_all()
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="memsift-spool", daemon=True).start()

    def wait(self, seconds: float) -> None:
        """Wait until the last flush has emptied the spool or failed, for at most `seconds`."""
        with self._state:
            self._state.wait_for(lambda: not self._busy, seconds)

    def _add(self, entry: dict[str, Any]) -> None:
        last = max((path.name[:20] for path in self.waiting() if path.name[:20].isdecimal()), default=0)
        place = max(time.time_ns(), int(last) + 1)  # A clock may be coarse, or set back.
        write_json(self._folder / f"{place:020}-{os.urandom(16).hex()}.json", entry)

    def _run(self) -> None:
        pause = 1.0
        while True:
            with self._state:
                self._due = False
            self._attempt()
            with self._state:
                self._busy = self._due
                self._state.notify_all()
                if not (self._due or self.problem):
                    self._running = False
                    return
                self._state.wait_for(lambda: self._due, pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _attempt(self) -> None:
        try:
            while paths := self.waiting()[:BATCH]:
                entries = {path: read_json(path) for path in paths}
                retains = dict(takewhile(lambda pair: "retain" in pair[1], entries.items()))
                self._deliver(retains or {paths[0]: entries[paths[0]]})
        except (ServerError, OSError) as error:
            if self.problem is None:
                log.warning("Turns wait in %s: %s", self._folder, error)
            self.problem = str(error)
        else:
            self.problem = None

    def _deliver(self, entries: dict[Path, dict[str, Any]]) -> None:
        try:
            self._send(list(entries.values()))
        except ServerError as error:
            if error.status not in _HOPELESS:
                raise
            for path, entry in entries.items():
                if len(entries) > 1:
                    self._deliver({path: entry})
                elif path.exists():  # Set aside, so that it does not hold up the rest.
                    log.warning("%s was refused: %s", path, error)
                    path.replace(path.with_suffix(".refused"))
        else:
            for path in entries:
                path.unlink(missing_ok=True)

    def _send(self, entries: list[dict[str, Any]]) -> None:
        if "retain" in entries[0]:
            body = {"items": [entry["retain"] for entry in entries], "async": True}
            self._server.call("POST", "~/memories", body, seconds=REQUEST_SECONDS)
        elif "delete" in entries[0]:
            self._take_away("DELETE", f"~/documents/{segment(entries[0]['delete'])}")
        elif "rewind" in entries[0]:
            self._take_away("POST", f"~/documents/{segment(entries[0]['rewind'])}/rewind", entries[0].get("times"))
        else:
            raise ServerError("it is damaged", 400)

    def _take_away(self, method: str, path: str, body: dict[str, Any] | None = None) -> None:
        try:
            self._server.call(method, path, body, seconds=REQUEST_SECONDS)
        except ServerError as error:
            if error.status != 404:
                raise
