"""The real server, as a process."""

import socket
import time

import pytest

from tests.support import Bank, CommandLine, server


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSIFT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.mark.slow
def test_work_goes_on_after_a_kill_and_the_command_line_finds_the_server(home, clock, models, monkeypatch, capsys):
    monkeypatch.setenv("MEMSIFT_API_KEY", "sesame")
    memsift = CommandLine(monkeypatch, capsys)
    texts = [f"Locker {number}" for number in range(320)]
    with server() as (process, http):
        bank = Bank(http, clock, "default")
        bank.configure(retain_extraction_mode="chunks")
        reply = bank.post("/memories", items=[{"content": text} for text in texts], **{"async": True})
        path = f"/operations/{reply['operation_id']}"
        while (waiting := bank.get(path)["result_metadata"]["passages_waiting"]) == len(texts):
            time.sleep(0.01)
        process.kill()
    assert waiting > 0

    with server() as (process, http):
        bank = Bank(http, clock, "default")
        bank.settle()
        assert (bank.get(path)["status"], bank.facts()) == ("completed", texts)
        with socket.socket() as dead_proxy, monkeypatch.context() as patch:
            dead_proxy.bind(("127.0.0.1", 0))
            patch.setenv("http_proxy", f"http://127.0.0.1:{dead_proxy.getsockname()[1]}")
            patch.setenv("no_proxy", "")
            assert memsift("status", "--json").json["server"] == http.base_url
            patch.setenv("MEMSIFT_API_KEY", "wrong")
            assert "API key" in memsift("list", code=1).err
        assert "another memsift server" in memsift("serve", "--port", 0, code=1).err

    assert (home / "server.url").exists()
    status = memsift("status", "--json").json
    assert (status["server"], status["bank"]["total_nodes"]) == (None, len(texts))


def test_what_stops_it_starting_is_named(home, monkeypatch, capsys):
    memsift = CommandLine(monkeypatch, capsys)
    assert "setting 'port'" in memsift("serve", "--port", "eighty", code=1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "try another --port" in memsift("serve", "--port", taken.getsockname()[1], code=1).err
