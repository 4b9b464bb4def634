import os
import re
from pathlib import Path

import httpx2
import pytest

from tests.support import Bank

MOVES_A_HOME = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME", "OPENCLAW_")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def repository(path, remote="acme/shop"):
    write(path / ".git" / "HEAD", "ref: refs/heads/main\n")
    write(path / ".git" / "config", f'[remote "origin"]\n\turl = https://git.example/{remote}.git\n')
    return path


def auto_memory(home, repo):
    return home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo)) / "memory"


def findings(report):
    """The file name, line and verdict of each entry that is at fault."""
    return [
        (Path(name).name, entry["line"], entry["verdict"])
        for name, file in report["files"].items()
        for entry in file["entries"]
        if entry["verdict"] != "keep"
    ]


@pytest.fixture
def home(tmp_path, monkeypatch, models):
    """The user's home folder. The models are loaded first, since their cache is in the real one."""
    for name in [name for name in os.environ if name.startswith(MOVES_A_HOME)]:
        monkeypatch.delenv(name)
    for slot in (models.backbone, models.extractor, models.entailment, models.large_tagger):
        assert slot.get()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("MEMSIFT_HOME", str(tmp_path / "user" / "memsift"))
    return tmp_path / "user"


@pytest.fixture
def repo(home, monkeypatch):
    monkeypatch.chdir(repository(home / "shop"))
    return home / "shop"


@pytest.fixture
def doctor(memsift, repo):
    def run(*arguments, code=1, answers=""):
        return memsift("doctor", *arguments, code=code, stdin=answers.replace(" ", "\n").encode() + b"\n")

    return run


@pytest.fixture
def bank(url, clock):
    with httpx2.Client(base_url=url, trust_env=False, timeout=120) as http:
        yield Bank(http, clock, "default")
