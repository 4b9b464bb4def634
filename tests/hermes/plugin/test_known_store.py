"""A store that is replaced under the plugin, and the key to the one on this machine."""

import json
import os
import shutil

import pytest

from benchmarks.durability.process import Process
from tests.support import CommandLine

ALARM = "MEMORY MAY BE LOST"


@pytest.mark.slow
def test_a_rebuild_that_kept_nothing_is_told_once_a_session_until_it_is_meant(agent, tmp_path, monkeypatch, capsys):
    container = tmp_path / "container"
    with Process(home=container / "home", entailment="off") as server:
        session = agent(url=str(server.start().http.base_url))
        assert ALARM not in session.say("My cat is called Miso.")
        session.hooks._spool.wait(10)
    shutil.rmtree(container)

    with Process("--port", str(server.http.base_url.port), home=container / "home") as server:
        server.start()
        assert ALARM in session.hear("What is my cat called?")
        assert ALARM not in session.hear("Are you sure?")
        [warning] = session.warnings
        assert "memsift start-afresh" in warning
        assert agent("two").use("health")["status"] == "store lost"
        monkeypatch.setenv("MEMSIFT_URL", str(server.http.base_url))
        CommandLine(monkeypatch, capsys)("start-afresh")
        assert ALARM not in agent("three").hear("Hello")


def test_the_restore_is_offered_when_the_server_has_backups(agent, services, clock, tmp_path):
    backup = services.backups.create("daily", clock().replace(year=2020))
    session = agent()
    assert f"memsift backup restore {backup.path.name}" in session.hear("Hello")
    assert ALARM in session.warnings[0]


def test_naming_another_server_is_no_loss(agent, profile):
    (profile / "memsift/stores.json").write_text(json.dumps({"http://other": {"id": "1", "since": "2026-01-01"}}))
    assert ALARM not in agent().hear("Hello")


@pytest.mark.slow
def test_making_a_key_does_not_lock_out_the_hermes_on_this_machine(agent, profile, tmp_path, monkeypatch, capsys):
    os.environ["MEMSIFT_HOME"] = home = str(tmp_path / "keyed")
    CommandLine(monkeypatch, capsys)("key", "create", "ada")
    with Process(entailment="off") as server:
        assert server.start().http.get("/v1/default/banks").status_code == 401
        session = agent(url="", home=home)
        session.say("My cat is called Miso.")
        assert session.use("search_sources", query="Miso")["matches"]
    written = [path for path in (profile / "memsift").rglob("*") if path.name != "config.json"]
    assert "stores.json" in [path.name for path in written]
    assert [path for path in written if path.stat().st_mode & 0o077] == []
