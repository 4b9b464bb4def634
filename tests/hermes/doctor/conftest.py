import json
import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from uuid import uuid4

import httpx2
import pytest

from memsift.text.hermes_memory import entries, joined
from tests.support import Bank, missing

# The columns of Hermes's state.db that the doctor reads.
SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, source TEXT, started_at REAL, system_prompt TEXT);
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, tool_calls TEXT, timestamp REAL
);
"""


def column(report, name, field="verdict"):
    return [entry[field] for entry in report["files"][name]["entries"]]


class Profile:
    def __init__(self, path):
        self.path, self.memory, self.user = path, path / "memories" / "MEMORY.md", path / "memories" / "USER.md"
        self.memory.parent.mkdir(parents=True)

    def write(self, memory=(), user=()):
        self.memory.write_text(joined(memory), "utf-8")
        self.user.write_text(joined(user), "utf-8")

    def read(self):
        return [entries(path.read_text("utf-8")) for path in (self.memory, self.user)]

    def configure(self, **settings):
        (self.path / "config.yaml").write_text(json.dumps({"memory": settings}))

    def session(self, day, heard="Hello", wrote=None, *, prompt=None, source="cli", call_id=None):
        """A session in which the user says something, and the agent may then add an entry."""
        name, at = str(uuid4()), datetime.fromisoformat(f"{day}T12:00Z").timestamp()
        arguments = json.dumps({"target": "user", "operations": [{"action": "add", "content": wrote}]})
        calls = json.dumps([{"id": call_id or name, "function": {"name": "memory", "arguments": arguments}}])
        with closing(sqlite3.connect(self.path / "state.db")) as db, db:
            db.executescript(SCHEMA)
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", (name, source, at, prompt))
            rows = [(name, "user", heard, None, at), (name, "assistant", None, calls, at)]
            db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", rows)


@pytest.fixture
def profile(tmp_path):
    return Profile(tmp_path / "hermes")


@pytest.fixture
def bank(url, clock):
    with httpx2.Client(base_url=url, trust_env=False, timeout=120) as http:
        yield Bank(http, clock, "default")


@pytest.fixture
def doctor(memsift, profile):
    def run(*flags, code=1, answers=""):
        return memsift(
            "hermes", "doctor", profile.path, *flags, code=code, stdin=answers.replace(" ", "\n").encode() + b"\n"
        )

    return run


@pytest.fixture
def in_hermes(profile):
    """Runs a program in the real Hermes's interpreter, with `store` loaded, and returns the JSON that it prints."""
    python = os.environ.get("HERMES_PYTHON") or missing("HERMES_PYTHON does not name a Python that has hermes-agent")
    start = "import json\nfrom tools.memory_tool import MemoryStore\nstore = MemoryStore()\nstore.load_from_disk()\n"

    def run(program):
        environment = {"HERMES_HOME": str(profile.path), "HOME": str(profile.path), "PYTHONUTF8": "1"}
        done = subprocess.run([python, "-c", start + program], env=environment, capture_output=True, cwd=profile.path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
