"""`memsift hermes install` and `uninstall`, with no Hermes on the PATH."""

import json
import os
import socket

import pytest

from memsift.agents.hermes.home import read_config
from tests.hermes.plugin.stand_ins import serving

CONFIG = """\
# 我的设置
model:
    default: 'mock'  # the cheap one
    tools:
        - a
memory:
    # Which plugin.
    provider: holographic
    memory_char_limit: 5000
"""


def saved(profile):
    return json.loads((profile / "memsift/config.json").read_text())


def test_install_changes_one_line_once_and_uninstall_puts_it_back(memsift, profile):
    config = profile / "config.yaml"
    config.write_text(CONFIG, "utf-8")
    config.chmod(0o640)
    assert "Replace 'holographic'?" in memsift("hermes", "install", stdin=b"n\n", code=1).err
    assert not (profile / "plugins").exists()

    assert "not on the PATH" in memsift("hermes", "install", "--yes").err
    (profile / "plugins/memsift/of_an_old_version.py").touch()
    assert memsift("hermes", "install", "--json").json["backup"] is None
    assert config.read_text("utf-8") == CONFIG.replace("holographic", "memsift")
    assert config.stat().st_mode & 0o777 == 0o640
    assert [backup.read_text("utf-8") for backup in profile.glob("config.yaml.bak.*")] == [CONFIG]
    assert not (profile / "plugins/memsift/of_an_old_version.py").exists()

    assert "its provider is holographic" in memsift("hermes", "uninstall").out
    assert config.read_text("utf-8") == CONFIG
    assert not (profile / "plugins/memsift").exists()
    assert "not installed" in memsift("hermes", "uninstall").out


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# kept",
        "memory:\n# kept\nother: [off, 012, 1:30, '1', 2026-01-01, 1e3, y]",
        "\ufeff---\r\n# kept\r\nmemory: {provider: '', memory_enabled: no}\r\n",
        "base: &limits\n  user_char_limit: 9 # kept\nmemory:\n  <<: *limits\nnote: |\n  two\n  lines\n",
    ],
)
def test_a_config_as_people_save_it_keeps_its_meaning_and_comments(memsift, profile, tmp_path, text):
    target = tmp_path / "dotfile.yaml"
    target.write_bytes(text.encode())
    (profile / "config.yaml").symlink_to(target)
    before = read_config(profile)
    memsift("hermes", "install")
    assert read_config(profile) == before | {"memory": (before.get("memory") or {}) | {"provider": "memsift"}}
    for mark in ("# kept", "\r\n", "[off, 012, 1:30, '1', 2026-01-01, 1e3, y]", "enabled: no"):
        assert (mark in target.read_bytes().decode()) == (mark in text)
    assert (profile / "config.yaml").is_symlink()


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [("memory: [", [], "not valid YAML"), ("memory: on", [], "`memory` must hold"), ("", ["--schedule"], "PATH")],
)
def test_what_cannot_be_done_is_named_and_nothing_is_changed(memsift, profile, text, flags, cause):
    (profile / "config.yaml").write_text(text)
    assert cause in memsift("hermes", "install", *flags, code=1).err
    assert sorted(path.name for path in profile.iterdir()) == ["config.yaml", "memories"]


def test_the_active_profile_gets_the_plugin_and_a_bank_of_its_own(memsift, profile):
    (profile / "profiles/work").mkdir(parents=True)
    (profile / "active_profile").write_text("work")
    assert memsift("hermes", "install", "--json").json["bank"] == "hermes-work"
    assert (profile / "profiles/work/plugins/memsift/hermes/plugin/provider.py").exists()
    assert not (profile / "plugins").exists()


def test_a_second_install_keeps_what_was_chosen(memsift, profile, url):
    memsift("hermes", "install", "--bank", "家")
    (profile / "memsift/config.json").write_text(json.dumps(saved(profile) | {"retain_every_n_turns": 5}))
    del os.environ["MEMSIFT_URL"], os.environ["MEMSIFT_BANK"]
    memsift("hermes", "install")
    assert [saved(profile)[name] for name in ("url", "bank", "retain_every_n_turns")] == [url, "家", 5]
    assert (profile / "memsift/config.json").stat().st_mode & 0o077 == 0


def test_a_server_that_is_down_is_a_warning_and_another_program_an_error(memsift, profile):
    with serving(lambda *_: (404, "application/json", b"{}")) as os.environ["MEMSIFT_URL"]:
        assert "not a memsift server" in memsift("hermes", "install", code=1).err
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        os.environ["MEMSIFT_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "wait on disk" in memsift("hermes", "install").err


def test_uninstall_asks_while_turns_are_undelivered(memsift, profile):
    memsift("hermes", "install")
    (profile / "memsift/spool").mkdir()
    (profile / "memsift/spool/1.json").touch()
    assert "1 turn will stay undelivered" in memsift("hermes", "uninstall", stdin=b"n\n", code=1).err
    assert memsift("hermes", "uninstall", "--yes", "--json").json["removed"]
    assert (profile / "memsift/spool/1.json").exists()
