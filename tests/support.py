"""Short ways to say what a user does."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import httpx2
import pytest

from memsift.cli.main import main


def missing(reason):
    """A test that lacks a program is skipped, except in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


class Clock:
    """Moves a millisecond at each reading, so that what happens later is later, and jumps when told to."""

    def __init__(self, now):
        self.now = now

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def advance(self, **by):
        self.now += timedelta(**by)

    def ago(self, **by):
        return (self() - timedelta(**by)).isoformat()


class Bank:
    """One bank, through the HTTP API. Each call asserts its status, which is 200 unless given."""

    def __init__(self, http, clock, name="home"):
        self.http, self.clock, self.name = http, clock, name

    def call(self, method, path, body=None, status=200, **parameters):
        reply = self.http.request(method, f"/v1/default/banks/{self.name}{path}", json=body, params=parameters or None)
        assert reply.status_code == status, reply.text
        return reply.json()

    def get(self, path, status=200, **parameters):
        return self.call("GET", path, None, status, **parameters)

    def post(self, path, /, status=200, **body):
        return self.call("POST", path, body, status)

    def patch(self, path, /, status=200, **body):
        return self.call("PATCH", path, body, status)

    def delete(self, path, status=200, **parameters):
        return self.call("DELETE", path, None, status, **parameters)

    def create(self):
        self.call("PUT", "", {})
        return self

    def configure(self, **updates):
        return self.patch("/config", updates=updates)

    def say(self, text, days_ago=0, **item):
        return self.post("/memories", items=[{"content": text, "timestamp": self.clock.ago(days=days_ago), **item}])

    def chat(self, *turns, document_id="chat", days_ago=0, **item):
        """Append turns, each a role and its text, in the shape that Hermes sends."""
        said = [{"role": role, "content": text, "timestamp": self.clock.ago(days=days_ago)} for role, text in turns]
        content = json.dumps([said], ensure_ascii=False)
        return self.say(content, days_ago, document_id=document_id, update_mode="append", **item)

    def results(self, query, **options):
        return self.post("/memories/recall", query=query, **options)["results"]

    def recall(self, query, **options):
        return [result["text"] for result in self.results(query, **options)]

    def memories(self, **parameters):
        """Oldest first."""
        return self.get("/memories/list", **{"limit": 10_000, **parameters})["items"][::-1]

    def facts(self, **parameters):
        return [memory["text"] for memory in self.memories(**parameters) if memory["fact_type"] != "observation"]

    def fact(self, words):
        """The one fact, in any state, that holds these words."""
        [found] = [memory for memory in self.memories(state="all", q=words) if memory["fact_type"] != "observation"]
        return found

    def passages(self, document_id):
        return [chunk["chunk_text"] for chunk in self.get(f"/documents/{document_id}/chunks", limit=10_000)["items"]]

    def settle(self):
        deadline = time.monotonic() + 120
        while self.get("/stats")["pending_operations"]:
            assert time.monotonic() < deadline, "background work did not end"
            time.sleep(0.03)  # Asking more often would take the worker's time.


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class CommandLine:
    """Runs the program's own entry point, and asserts its exit code, which is 0 unless given."""

    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys

    def __call__(self, *arguments, code=0, stdin=b""):
        self._monkeypatch.setattr("sys.argv", ["memsift", *map(str, arguments)])
        self._monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin), "utf-8"))
        with pytest.raises(SystemExit) as stop:
            main()
        run = Run(stop.value.code or 0, *self._capsys.readouterr())
        assert run.code == code, run
        return run


@contextmanager
def server():
    """The real server, as a process, on MEMSIFT_HOME and a free port."""
    command = [sys.executable, "-m", "memsift", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line.split()[-1] for line in process.stderr if "Serving" in line)
            headers = {"Authorization": "Bearer sesame"}
            with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as http:
                while http.get("/health").status_code != 200:
                    time.sleep(0.05)
                yield process, http
        finally:
            process.kill()
