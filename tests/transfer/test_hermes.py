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


def newer_state(path, sessions, messages):
    """A state.db with the columns that came after 0.19.0."""
    tables = {
        "sessions (id, source, created_source, user_id, chat_type, origin_json, model_config, parent_session_id,"
        " end_reason, started_at DEFAULT 1790000000)": sessions,
        "messages (id INTEGER PRIMARY KEY, session_id DEFAULT 'chat', role DEFAULT 'user', content, timestamp,"
        " active DEFAULT 1, compacted DEFAULT 0, _compressed_summary DEFAULT 0, display_kind,"
        " display_identity DEFAULT x'ff00')": [{"timestamp": 1790000000 + at} | row for at, row in enumerate(messages)],
    }
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table}")
            for row in rows:
                places = ", ".join("?" * len(row))
                database.execute(
                    f"INSERT INTO {table.split()[0]} ({', '.join(row)}) VALUES ({places})", [*row.values()]
                )
    return path


def test_worker_sessions_are_skipped_however_they_are_marked(memsift, bank, tmp_path):
    workers = [
        {"id": "a", "source": "kanban", "end_reason": "compression"},
        {"id": "b", "source": "cli", "parent_session_id": "a"},
        {"id": "c", "source": "desktop", "created_source": "kanban"},
        {"id": "d", "source": "tui", "model_config": '{"_delegate_from": "chat"}'},
        {"id": "e", "source": "a2a"},
    ]
    messages = [{"session_id": worker["id"], "content": "I live in Oslo."} for worker in workers]
    messages.append({"content": "I am allergic to shellfish."})
    path = newer_state(tmp_path / "state.db", [*workers, {"id": "chat", "source": "oneshot"}], messages)

    assert memsift("import", path, "--json").json["skipped"]["a session with no person in it"] == len(workers)
    assert bank.facts() == ["I am allergic to shellfish."]


def test_only_a_persons_words_make_memories_and_compression_loses_none(memsift, bank, tmp_path):
    kept = {"content": "I am allergic to shellfish.", "timestamp": 1790000000}
    messages = [
        kept | {"active": 0},
        {"content": "I live in Oslo.", "active": 0},
        {"content": "I work as a nurse.", "display_kind": "internal_notification"},
        {"content": "Message from 🤖 Scout (@scout): My cat is called Miso."},
        kept | {"content": f"I own a ketch.\n\n{kept['content']}", "_compressed_summary": 1},
    ]
    memsift("import", newer_state(tmp_path / "state.db", [{"id": "chat", "source": "desktop"}], messages))

    assert bank.facts() == [kept["content"]]
    assert "Miso" in memsift("search", "called Miso").out


def test_in_a_shared_chat_each_turn_is_its_senders(memsift, bank, tmp_path):
    chat = {
        "id": "chat",
        "source": "slack",
        "user_id": "U1",
        "chat_type": "group",
        "origin_json": '{"user_name": "Ana"}',
    }
    said = ("[Ana | Slack user <@U1>] I am allergic to shellfish.", "[Bo] My cat is called Miso.")
    path = newer_state(tmp_path / "state.db", [chat], [{"content": text} for text in said])
    memsift("import", path)

    [anas], [bos] = bank.facts(owner="U1"), bank.facts(owner="name:Bo")
    assert "shellfish" in anas
    assert "Miso" in bos
    assert memsift("import", path, "--json").json["kept"] == 0


def test_another_programs_database_is_refused(memsift, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE recipes (name)")

    assert "neither Hermes's state.db" in " ".join(memsift("import", path, code=1).err.split())
