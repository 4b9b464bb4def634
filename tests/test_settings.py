import pytest

from memsift.domain.errors import InvalidError
from memsift.settings import Settings


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSIFT_HOME", str(tmp_path))
    return tmp_path / "memsift.toml"


def test_flags_win_over_the_environment_which_wins_over_the_file(file, monkeypatch):
    assert (Settings.load().host, Settings.load().port) == ("127.0.0.1", 8888)
    file.write_text('port = 1\nbank = "filed"\nbackups_kept = 3\n')
    monkeypatch.setenv("MEMSIFT_PORT", "2")
    monkeypatch.setenv("MEMSIFT_BANK", "")
    assert (Settings.load(port=None).port, Settings.load(port="0").port, Settings.load().bank) == (2, 0, "filed")


def test_a_file_as_notepad_saves_it(file):
    file.write_bytes('# 设置\r\n\r\nBank = "记忆"\r\napi-key = "sesame"\r\n'.encode("utf-8-sig"))
    settings = Settings.load()
    assert (settings.bank, settings.api_key.get_secret_value()) == ("记忆", "sesame")
    assert "sesame" not in repr(settings)


def test_a_file_can_be_named(file, monkeypatch):
    monkeypatch.setenv("MEMSIFT_CONFIG", str(other := file.with_name("other.toml")))
    with pytest.raises(InvalidError, match=r"other\.toml"):
        Settings.load()
    other.write_text("port = 9")
    assert Settings.load().port == 9


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"prot = 1", "'prot': no such setting"),
        (b"port = 70000", "'port'"),
        (b"[server]\nport = 1", "'server': no such setting"),
        (b"\nport: 1", "line 2"),
        ('bank = "记忆"'.encode("gbk"), "UTF-8"),
    ],
)
def test_a_mistake_in_the_file_is_named(file, saved, message):
    file.write_bytes(saved)
    with pytest.raises(InvalidError, match=message):
        Settings.load()
