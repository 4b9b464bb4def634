"""Importing stores that the real Hermes wrote."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support import missing

WRITER = """
import sys
from pathlib import Path
from hermes_state import SessionDB
from plugins.memory.holographic.store import MemoryStore

home = Path(sys.argv[1])
facts = MemoryStore(home / "memory_store.db")
facts.add_fact("The ferry to Ullapool leaves at 07:15.", tags="travel, ferries")
doubted = facts.add_fact("The harbour office opens on Sundays.")
for _ in range(3):
    facts.record_feedback(doubted, helpful=False)
facts.close()

state = SessionDB(home / "state.db")
state.create_session("chat-1", "cli")
state.append_message("chat-1", "user", "I am allergic to shellfish.")
state.append_message("chat-1", "tool", "ERR_TIDE_4471: the user prefers night sailings", tool_name="terminal")
state.append_message("chat-1", "assistant", "Got it, thanks.")
state.create_session("cron-1", "cron")
state.append_message("cron-1", "user", "My name is Scheduler.")
state.close()
"""


@pytest.fixture(scope="module")
def _written(tmp_path_factory):
    if not (python := os.environ.get("HERMES_PYTHON")):
        missing("set HERMES_PYTHON to an interpreter that has hermes-agent")
    home = tmp_path_factory.mktemp("hermes")
    subprocess.run([python, "-c", WRITER, home], check=True, env=os.environ | {"HERMES_HOME": str(home)}, cwd=home)
    return home


@pytest.fixture
def home(_written, tmp_path):
    return shutil.copytree(_written, tmp_path / "hermes")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_fact_that_hermes_no_longer_trusts_comes_in_retired(memsift, bank, home):
    memsift("import", home / "memory_store.db")

    assert bank.facts() == ["The ferry to Ullapool leaves at 07:15."]
    assert bank.fact("ferry")["tags"] == ["travel", "ferries"]
    assert bank.fact("harbour")["state"] == "invalidated"


def test_conversations_are_sifted_and_tool_output_is_only_searchable(memsift, bank, home):
    summary = memsift("import", home / "state.db", "--json").json

    assert bank.facts() == ["I am allergic to shellfish."]
    assert "ERR_TIDE_4471" in memsift("search", "err_tide").out
    assert summary["skipped"]["a session with no person in it"] == 1


def test_a_whole_home_is_imported_once_and_left_untouched(memsift, bank, home):
    (home / "memories").mkdir(exist_ok=True)
    (home / "memories" / "USER.md").write_text("The user sails a ketch.\n§\n用户住在基隆。", "utf-8")
    (home / "SOUL.md").write_text("You are a cheerful assistant.")
    before = files(home)

    assert [memsift("import", home, "--json").json["kept"] for _ in range(2)] == [5, 0]
    assert {"The user sails a ketch.", "用户住在基隆。"} < set(bank.facts())
    assert files(home) == before


def test_another_programs_database_is_refused(memsift, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE recipes (name)")

    assert "neither Hermes's state.db" in " ".join(memsift("import", path, code=1).err.split())
