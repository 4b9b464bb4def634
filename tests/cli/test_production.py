"""What an operator relies on, from the real server as a process."""

import json
import os
import threading

import pytest

from benchmarks.durability.process import Process, until
from tests.support import Bank, CommandLine

KEY = "The spare key is under the fern."


@pytest.fixture
def memsift(tmp_path, monkeypatch, capsys, models):
    monkeypatch.setenv("MEMSIFT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEMSIFT_ENTAILMENT", "off")
    return CommandLine(monkeypatch, capsys)


@pytest.fixture
def _lax_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.slow
def test_beyond_loopback_it_takes_a_key_or_a_plain_override(memsift):
    for host in ("0.0.0.0", ""):
        refusal = memsift("serve", "--host", host, "--port", 0, code=1).err
        assert all(way in refusal for way in ("MEMSIFT_API_KEY", "memsift key create", "--allow-open"))
    with Process("--host", "0.0.0.0", "--allow-open") as server:
        assert server.start().http.get("/v1/default/banks").status_code == 200
        assert "Open to all" in "".join(server.log)
    memsift("key", "create", "ada")
    with Process("--host", "0.0.0.0") as server:
        assert [server.start().http.get("/metrics").status_code, server.http.get("/health").status_code] == [401, 200]
        assert memsift("status", "--json").json["server"] == server.http.base_url


def test_no_secret_is_a_flag(memsift):
    flags = memsift("serve", "--help").out
    assert "--llm-url" in flags
    assert not any(flag in flags for flag in ("--api-key", "--llm-key", "--embedding-key", "--database-url"))


@pytest.mark.usefixtures("_lax_umask")
@pytest.mark.slow
def test_all_that_it_writes_is_private(memsift, tmp_path):
    with Process() as server:
        server.start()
        memsift("remember", KEY)
        memsift("remember", "The gate code changes on Mondays.")
        backup = memsift("backup", "create", "--json").json["path"]
        memsift("erase", "--text", "gate code", "--yes")
        memsift("verify", "--save", tmp_path / "proof.md")
        memsift("backup", "restore", backup, "--yes")
        memsift("export", tmp_path / "bank.zip")
        memsift("export", tmp_path / "bank.md")
        memsift("audit", "--html", tmp_path / "audit.html")
        modes = {path.name: path.stat().st_mode for path in tmp_path.rglob("*")}
    assert {"memsift.db-wal", "server.key", "server.lock", "erasures.jsonl", "audit.html"} <= modes.keys()
    assert [name for name, mode in modes.items() if mode & 0o077] == []


@pytest.mark.slow
def test_a_stop_answers_the_request_in_hand_and_the_log_is_json(memsift, clock, tmp_path):
    memsift("backup", "create")
    (tmp_path / "home/memsift.db").unlink()
    texts, replies = [f"Locker {number} is under the fern." for number in range(100)], []
    with Process(log_format="json") as server:
        bank = Bank(server.start().http, clock, "default")
        bank.configure(retain_extraction_mode="chunks")
        items = [{"content": text} for text in texts]
        retain = threading.Thread(target=lambda: replies.append(bank.post("/memories", items=items)))
        retain.start()
        until(lambda: bank.get("/stats")["pending_operations"], "the retain is in hand")
        assert server.stop() == 0
        retain.join()
    assert replies[0]["items_count"] == len(texts)
    assert not (tmp_path / "home/memsift.db-wal").exists()
    entries = list(map(json.loads, server.log))
    assert (entries[0]["level"], entries[0]["message"].partition(":")[0]) == ("error", "MEMORY MAY BE LOST")
    assert (entries[-1]["level"], entries[-1]["message"]) == ("info", "Stopped")
    assert "fern" not in "".join(server.log)
    assert memsift("status", "--json").json["bank"]["total_nodes"] == len(texts)


@pytest.mark.slow
def test_on_postgres_several_servers_share_a_home(memsift, database_url, monkeypatch):
    monkeypatch.setenv("MEMSIFT_DATABASE_URL", database_url)
    with Process() as first, Process() as second:
        first.start(), second.start()
        assert memsift("status", "--json").json["server"] == first.http.base_url
        assert first.http.get("/health").json()["store"] == second.http.get("/health").json()["store"]
        first.kill()
        memsift("remember", KEY)
        assert Bank(second.http, None, "default").recall("where is the key?") == [KEY]
