"""Finding the active profile, and reading its config."""

import pytest

from memsift.agents.hermes.home import find_home, read_config
from memsift.domain.errors import InvalidError


def test_the_active_profile_wins_over_the_root_but_not_over_a_profile(tmp_path, monkeypatch):
    work, play = tmp_path / "profiles/work", tmp_path / "profiles/play"
    work.mkdir(parents=True)
    play.mkdir()
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    assert find_home(None) == tmp_path
    (tmp_path / "active_profile").write_text("work\n")
    assert [find_home(None), find_home(tmp_path), find_home(play)] == [work, work, play]
    assert [find_home(None, "default"), find_home(work, "Play")] == [tmp_path, play]
    with pytest.raises(InvalidError, match="no profile"):
        find_home(None, "..")


@pytest.mark.parametrize("start", ["", "\ufeff", "---\r\n"])
def test_the_config_is_read_as_hermes_reads_it(tmp_path, start):
    assert read_config(tmp_path) == {}
    (tmp_path / "config.yaml").write_bytes(f"{start}memory:\r\n  memory_enabled: no\r\n".encode())
    assert read_config(tmp_path) == {"memory": {"memory_enabled": False}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"key: sk-123\nkey: sk-456\n", "line 2: found duplicate key"),
        (b"memory:\n\tkey: sk-123\n", "line 2"),
        ("a: 1".encode("utf-16"), "not UTF-8"),
        (b"- a\n", "name: value"),
    ],
)
def test_a_bad_config_is_named_and_not_quoted(tmp_path, content, cause):
    (tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(InvalidError, match=cause) as refusal:
        read_config(tmp_path)
    assert "sk-" not in str(refusal.value)
