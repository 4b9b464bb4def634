"""hermes-agent itself, and what the model receives: a provider that fails to load makes no other noise."""

import json
import os
import re
import signal
import socket
import sqlite3
from contextlib import closing, suppress

import pytest

from memsift.settings import Settings


@pytest.fixture
def installed(hermes, memsift, bank, profile):
    assert memsift("hermes", "install", "--json").json["warnings"] == []
    return hermes


def test_after_install_a_fact_reaches_the_next_session_through_a_server_that_hermes_starts(
    hermes, memsift, profile, tmp_path, monkeypatch
):
    monkeypatch.delenv("MEMSIFT_URL")
    os.environ.update(MEMSIFT_HOME=str(tmp_path / "own"), MEMSIFT_PORT="0")
    memsift("hermes", "install", "--yes")
    log = profile / "memsift/server.log"
    try:
        assert hermes.say("My daughter is called Matilde.").block == ""
        model = hermes.say("What is my daughter called?")
        assert re.search(r'\[\d{4}-\d\d-\d\d, id [-\w]{36}\] "My daughter is called Matilde', model.block)
        assert "say that you found no record" in model.last("system")
        assert log.read_text().count("Started as process") == 1
        assert "Matilde" in memsift("recall", "my daughter").out
    finally:
        for process in re.findall(r"Started as process (\d+)", log.read_text() if log.exists() else ""):
            with suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGTERM)


def test_after_go_is_changed_to_rust_only_rust_reaches_the_prompt(installed, bank):
    with installed.session() as say:
        say("Always write code examples in Go.")
        say("From now on, write code examples in Rust instead.")
    bank.settle()
    assert bank.fact("in Go")["status"] == "superseded"
    prompt = installed.say("write me a retry loop").prompt
    assert "examples in Rust" in prompt
    assert "in Go" not in prompt


def test_a_memory_invalidated_through_the_tool_is_gone_from_this_session_and_the_next(installed, bank, profile):
    bank.say("My cat is called Miso.")
    memory = bank.fact("Miso")["id"]
    model = installed.say("That memory about my cat is wrong, drop it.", ("memsift_invalidate", {"id": memory}))
    assert memory in model.block
    assert json.loads(model.last("tool"))["verification"]["passed"]
    assert bank.get(f"/memories/{memory}/history")[-1]["actor"] == "hermes"

    with closing(sqlite3.connect(profile / "state.db")) as state:
        [(session,)] = state.execute("select id from sessions")
    installed.run("chat", "-Q", "-q", "Suggest a name for a variable.", "-t", "memory", "--resume", session)
    assert f"No longer holds: memory {memory}" in model.block
    assert "Miso" not in installed.say("What is my cat called?").prompt


def test_turns_made_while_the_server_was_unreachable_arrive_later_once(installed, bank, profile, url):
    settings = profile / "memsift/config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"start_server": False}))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        installed.environment["MEMSIFT_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        installed.say("My daughter is called Matilde.")
    assert bank.get("/documents")["total"] == 0

    installed.environment["MEMSIFT_URL"] = url
    assert "Matilde" in installed.say("What is my daughter called?").block
    assert list((profile / "memsift/spool").iterdir()) == []
    assert len(bank.post("/sources/search", query="called Matilde")["results"]) == 1


def test_a_live_session_keeps_tool_output_mirrors_writes_and_hears_of_a_stale_entry(installed, bank, profile, tmp_path):
    (profile / "memories/USER.md").write_text("The user lives in Porto.")
    (tmp_path / "build.log").write_text('error: 磁盘 "scratch7" 已满\n', "utf-8")
    add = {"action": "add", "target": "memory", "content": "The staging database is PostgreSQL 16."}
    with installed.session() as say:
        say("Look at the build log.", ("read_file", {"path": str(tmp_path / "build.log")}), ("memory", add))
        say("I live in Lisbon now.")
        bank.settle()
        block = say("Suggest a name for a variable.").block
    assert re.search(r'No longer holds: the USER.md entry "The user lives in Porto.".*Lisbon', block)
    [found] = bank.post("/sources/search", query='磁盘 "scratch7" 已满')["results"]
    assert (found["role"], found["verbatim"]) == ("tool", True)
    assert bank.fact("PostgreSQL 16")["context"] == "MEMORY.md"


def test_the_bundled_hindsight_provider_needs_only_the_url(hermes, bank, url, profile):
    with (profile / "config.yaml").open("a") as config:
        config.write("memory: {provider: hindsight}\n")
    (profile / "hindsight").mkdir()
    (profile / "hindsight/config.json").write_text(json.dumps({"mode": "local_external", "api_url": url}))
    bank.name = "hermes"
    hermes.say("My daughter is called Matilde.")
    bank.settle()
    with hermes.session() as say:
        model = say("What is my daughter called?", ("hindsight_reflect", {"query": "What is my daughter called?"}))
        assert bank.fact("Matilde")["id"] in model.last("tool")
        assert model.block == ""  # It recalls a turn late.
        assert "Matilde" in say("Well?").block


def test_the_weekly_check_is_made_once_and_is_silent_when_all_is_well(hermes, memsift, profile):
    memsift("hermes", "install", "--schedule")
    memsift("hermes", "install", "--schedule")
    [job] = json.loads((profile / "cron/jobs.json").read_text())["jobs"]

    def report(entries):
        (profile / "memories/USER.md").write_text(entries)
        hermes.run("cron", "run", job["id"])
        assert json.loads((profile / "cron/jobs.json").read_text())["jobs"][0]["last_status"] == "ok"
        return max((profile / "cron/output" / job["id"]).iterdir()).read_text()

    assert "silent" in report("The user lives in Porto.")
    assert "USER.md" in report("The user's database password is hunter2Xy9!")
    memsift("hermes", "uninstall")
    assert json.loads((profile / "cron/jobs.json").read_text())["jobs"] == []


def test_hermess_own_model_is_used_only_when_asked_for(hermes, memsift, profile, tmp_path, monkeypatch):
    monkeypatch.delenv("MEMSIFT_URL")
    (profile / "config.yaml").write_text("model: {provider: deepseek, default: deepseek-chat}\n")
    (profile / ".env").write_text("DEEPSEEK_API_KEY=key-for-tests\n")
    config = tmp_path / "home" / "memsift.toml"
    config.parent.mkdir(exist_ok=True)
    config.write_text("backups_kept = 3\n")

    memsift("hermes", "install", "--yes")
    assert Settings.load().llm_url is None
    assert "api.deepseek.com" in memsift("hermes", "install", "--llm").err
    borrowed = Settings.load()
    assert (borrowed.llm_model, borrowed.llm_key.get_secret_value()) == ("deepseek-chat", "key-for-tests")
    assert config.stat().st_mode & 0o077 == 0
    memsift("hermes", "install", "--no-llm")
    assert config.read_text() == "backups_kept = 3\n"
    memsift("hermes", "install", "--llm")
    memsift("hermes", "uninstall")
    assert config.read_text() == "backups_kept = 3\n"

    (profile / "config.yaml").write_text("model: {provider: openai-codex, default: gpt-5}\n")
    assert "sign-in" in memsift("hermes", "install", "--llm", code=1).err
