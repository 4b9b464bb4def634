"""A scratch home folder with repositories in it, and the hook as an agent runs it."""

import json
import os
import subprocess
import sys
from unittest.mock import patch

import pytest

from tests.hermes.plugin.conftest import bank, clock, relay  # noqa: F401

_MOVED_HOMES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH")


@pytest.fixture
def home(tmp_path, settings):
    """The user's home. The environment is put back afterwards, since `install` adds to it."""
    (home := tmp_path / "user").mkdir()
    scratch = {"HOME": str(home), "PATH": os.defpath, "MEMSIFT_MODEL_CACHE": str(settings.model_cache)}
    with patch.dict(os.environ, scratch, MEMSIFT_HOME=str(settings.home)):
        for name in _MOVED_HOMES:
            os.environ.pop(name, None)
        yield home


@pytest.fixture
def repository(home):
    def make(name, remote=None):
        subprocess.run(["git", "init", "-q", folder := home / name], check=True)
        if remote:
            subprocess.run(["git", "remote", "add", "origin", remote], cwd=folder, check=True)
        return folder

    return make


class Session:
    """Claude Code's side of the hook. Each call returns the text that the model would be given."""

    def __init__(self, home, folder, name):
        self.home, self.fields = home, {"session_id": name, "cwd": str(folder)}

    def run(self, stdin):
        command = [sys.executable, "-m", "memsift.agents.hook", "claude-code", self.home / ".claude"]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
        assert done.returncode == 0, done
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""

    def send(self, event, **fields):
        return self.run(json.dumps({"hook_event_name": event, **self.fields, **fields}, ensure_ascii=False).encode())

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def say(self, prompt, reply="Noted."):
        given = self.send("UserPromptSubmit", prompt=prompt)
        self.send("Stop", last_assistant_message=reply)
        return given

    @property
    def spooled(self):
        return list((self.home / ".claude/memsift/spool").glob("*.json"))


@pytest.fixture
def session(home):
    return lambda folder=home, name="one": Session(home, folder, name)
