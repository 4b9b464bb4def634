"""Installing and uninstalling, as it shows in each agent's files."""

import json
import os
import re
import signal
import tomllib
from contextlib import suppress

import pytest
from filelock import FileLock

from memsift.agents.common.server import Server
from memsift.agents.common.settings import Settings as HookSettings
from tests.support import CommandLine, server

OWN_HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say 完成"}]}]}}
FILES = {
    "claude-code": {".claude/settings.json": json.dumps(OWN_HOOKS), ".claude.json": '{"mcpServers": {"git": {}}}'},
    "codex": {
        ".codex/hooks.json": "\ufeff" + json.dumps(OWN_HOOKS),
        ".codex/config.toml": '# Mine.\r\nmodel = "big"\r\n\r\n[mcp_servers.git]\r\ncommand = "git-mcp"\r\n',
    },
    "openclaw": {".openclaw/openclaw.json": '{"plugins": {"allow": ["weather"]}}'},
}


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_bytes(text.encode())


def parsed(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8-sig"))


@pytest.mark.parametrize("agent", FILES)
def test_other_settings_are_kept_and_backed_up_and_uninstalling_restores_them(home, memsift, agent):
    write(home, FILES[agent])
    before = {name: parsed(home / name) for name in FILES[agent]}

    backups = memsift(agent, "install", "--yes", "--json").json["backups"]
    assert sorted((home / each).read_bytes().decode() for each in backups) == sorted(FILES[agent].values())
    assert all("memsift" in (home / name).read_text() for name in before)
    assert memsift(agent, "install", "--yes", "--json").json["backups"] == []

    assert memsift(agent, "uninstall", "--yes", "--json").json["removed"]
    assert {name: parsed(home / name) for name in before} == before
    assert "not installed" in memsift(agent, "uninstall").out


def test_comments_line_ends_and_links_survive_and_the_key_stays_out(home, memsift, monkeypatch):
    write(home, FILES["codex"])
    (config := home / ".codex/config.toml").rename(real := home / "dotfile.toml")
    config.symlink_to(real)
    monkeypatch.setenv("MEMSIFT_API_KEY", "sesame-42")

    memsift("codex", "install", "--yes")

    assert real.read_bytes().decode().startswith(FILES["codex"][".codex/config.toml"])
    assert parsed(real)["mcp_servers"].keys() == {"git", "memsift"}
    assert "sesame" not in real.read_text() + (home / ".codex/hooks.json").read_text()


@pytest.mark.parametrize("text", ['{"mcpServers": ', "[]", '{"mcpServers": 3}'])
def test_a_broken_file_stops_the_install_before_anything_changes(home, memsift, text):
    write(home, {".claude.json": text})

    assert ".claude.json" in memsift("claude-code", "install", "--yes", code=1).err
    assert (home / ".claude.json").read_text() == text
    assert not (home / ".claude/settings.json").exists()


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}'),
        ("codex", ".codex/config.toml", "features.hooks = false"),
    ],
)
def test_it_warns_when_hooks_are_turned_off(home, memsift, agent, name, text):
    write(home, {name: text})
    assert "no hook runs" in memsift(agent, "install", "--yes").err


def test_past_sessions_are_offered_and_imported_only_when_asked(home, memsift, bank):
    message = {"role": "user", "content": "Never use emoji in your replies."}
    line = {"type": "user", "uuid": "a", "sessionId": "s", "timestamp": "2026-05-01T10:00:00Z", "message": message}
    (folder := home / ".claude/projects/shop").mkdir(parents=True)
    (folder / "s.jsonl").write_text(json.dumps(line | {"parentUuid": None, "cwd": str(home)}))

    assert "memsift import" in memsift("claude-code", "install", "--yes").out
    assert bank.facts() == []
    assert "Never use emoji" in memsift("claude-code", "install", "--yes", "--import").out


@pytest.fixture
def local(home, monkeypatch, capsys):
    """The command line with no server named. Any server that a hook started is ended afterwards."""
    os.environ["MEMSIFT_PORT"] = "0"
    os.environ.pop("HERMES_HOME", None)
    yield CommandLine(monkeypatch, capsys)
    for log in home.glob("*/memsift/server.log"):
        if "Stopped" not in log.read_text():
            for pid in re.findall(r"Started as process (\d+)", log.read_text()):
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGTERM)


@pytest.mark.slow
@pytest.mark.parametrize("last", ["codex", "hermes"])
def test_uninstalling_the_last_agent_stops_the_server_that_a_hook_started(home, local, settings, last):
    (home / ".hermes").mkdir()
    for agent in ("claude-code", last):
        local(agent, "install", "--yes")
    hooks = HookSettings.load(home / ".claude")
    hooks.server_environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")  # So that it runs the code under test.
    Server(hooks, home / ".claude/memsift").reach(120)

    first = local("claude-code", "uninstall", "--json").json["server"]
    assert (first["stopped"], first["used_by"]) == (False, [str(home / f".{last}")])
    assert "it is stopping" in " ".join(local(last, "uninstall").out.split())
    with FileLock(settings.server_lock, timeout=120):  # The server has it until it stops.
        assert "Stopping" in (home / ".claude/memsift/server.log").read_text()


@pytest.mark.slow
def test_a_server_that_the_user_started_is_left_running_with_a_way_to_stop_it(local):
    local("codex", "install", "--yes")
    with server() as (process, http):
        assert f"kill {process.pid}" in " ".join(local("codex", "uninstall").out.split())
        assert http.get("/health").status_code == 200
