"""Eight clients that write in every way at once, and the audit of what became of their writes."""

import json
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count, product
from uuid import uuid4

import httpx2

from benchmarks.durability.process import until

PAUSE_SECONDS = 0.1
_SERIAL = re.compile(r"\b\d{7}\b")
_WAYS = list(product((False, True), ("unnamed", "document", "append", "sifted")))


@dataclass(frozen=True)
class Audit:
    acknowledged: int
    lost: int
    doubled: int
    failed_jobs: int

    @property
    def passed(self):
        return self.acknowledged > 0 and not (self.lost or self.doubled or self.failed_jobs)


class Writers:
    """Every write holds a serial number. One that got no answer is sent again, as a client's would be."""

    def __init__(self, http):
        self.acknowledged, self.refusals = [], Counter()
        self._http, self._serials, self._unanswered = http, count(1_000_000), {}
        self._plain, self._sifted = (f"/v1/default/banks/durability-{uuid4().hex[:8]}" for _ in range(2))
        http.put(self._sifted, json={}).raise_for_status()
        http.patch(f"{self._plain}/config", json={"updates": {"retain_extraction_mode": "chunks"}}).raise_for_status()

    @contextmanager
    def writing(self):
        done = threading.Event()
        threads = [threading.Thread(target=self._write, args=(way, done)) for way in _WAYS]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def progress(self, writes=20):
        wanted = len(self.acknowledged) + writes
        until(lambda: len(self.acknowledged) >= wanted, "writes are acknowledged")

    def memory_made(self):
        def memories():
            return self._get(f"{self._plain}/stats")["total_nodes"]

        before = memories()
        until(lambda: memories() > before, "the worker makes a memory")

    def crowd(self, readers=24):
        with ThreadPoolExecutor(readers) as pool:
            list(pool.map(self._http.get, [f"{self._plain}/stats"] * readers))

    def audit(self):
        """Once the server has finished by itself, each must be in one passage and in one memory."""
        banks, passages, memories = (self._plain, self._sifted), Counter(), Counter()
        left = self._waiting()
        while left:  # A long queue is no fault, but one that stands still is.
            until(lambda before=left: self._waiting() < before, f"one of {left} jobs ends")
            time.sleep(0.5)
            left = self._waiting()
        for bank in banks:
            for document in self._items(f"{bank}/documents"):
                passages.update(_serials(self._items(f"{bank}/documents/{document['id']}/chunks"), "chunk_text"))
            memories.update(_serials(self._items(f"{bank}/memories/list", state="all"), "text"))
        return Audit(
            acknowledged=len(self.acknowledged),
            lost=sum(not (passages[serial] and memories[serial]) for serial in self.acknowledged),
            doubled=sum(times > 1 for times in (passages | memories).values()),
            failed_jobs=sum(self._get(f"{bank}/stats")["failed_operations"] for bank in banks),
        )

    def _waiting(self):
        return sum(self._get(f"{bank}/stats")["pending_operations"] for bank in (self._plain, self._sifted))

    def _write(self, way, done):
        while not done.wait(PAUSE_SECONDS):
            serial, bank, body = request = self._unanswered.pop(way, None) or self._request(*way)
            try:
                reply = self._http.post(f"{bank}/memories", json=body)
            except httpx2.TransportError:
                reply = None
            if reply and reply.is_success:
                self.acknowledged.append(serial)
                continue
            if reply:
                self.refusals[reply.status_code, reply.text] += 1
            if way != (False, "unnamed"):  # Nothing names that one, so to send it again is to make another.
                self._unanswered[way] = request

    def _request(self, in_background, kind):
        serial, now = next(self._serials), datetime.now(UTC).isoformat()
        text = f"Locker {serial} holds the tents."
        item = {"content": text, "timestamp": now, "document_id": None if kind == "unnamed" else f"note-{serial}"}
        if kind == "append":
            turn = json.dumps([{"role": "user", "content": text, "timestamp": now}])
            item |= {"content": turn, "document_id": "shared", "update_mode": "append"}
        body = {"items": [item], "async": in_background, "operation_id": str(uuid4())}
        return serial, self._sifted if kind == "sifted" else self._plain, body

    def _items(self, path, **parameters):
        return self._get(path, limit=1_000_000, **parameters)["items"]

    def _get(self, path, **parameters):
        return self._http.get(path, params=parameters).raise_for_status().json()


def _serials(rows, field):
    return [int(serial) for row in rows for serial in _SERIAL.findall(row[field])]
