"""Making and revoking keys, and what a restore does to them."""

import shutil

import pytest

from memsift.curate import keys
from tests.support import CommandLine


@pytest.fixture
def memsift(settings, models, monkeypatch, capsys):
    """With no server. `key` is what the command carries as MEMSIFT_API_KEY."""
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)
    monkeypatch.setattr("memsift.services.Models", lambda _: models)
    monkeypatch.setenv("MEMSIFT_HOME", str(settings.home))
    if settings.database_url:
        monkeypatch.setenv("MEMSIFT_DATABASE_URL", settings.database_url.get_secret_value())
    run = CommandLine(monkeypatch, capsys)

    def command(*arguments, key="", **options):
        monkeypatch.setenv("MEMSIFT_API_KEY", key)
        return run(*arguments, **options)

    return command


def states(memsift):
    return {key["name"]: key["revoked_at"] is None for key in memsift("key", "list", "--json").json["items"]}


def test_a_key_is_shown_once_limited_and_revoked(memsift, settings):
    made = memsift("key", "create", "reader", "--bank", "default", "--level", "read")
    secret = made.out.strip()
    assert "now needs a key" in made.err
    assert "read access to default" in memsift("key", "list").out
    assert not any(secret.encode() in path.read_bytes() for path in settings.home.rglob("*") if path.is_file())

    memsift("remember", "The van is blue.")  # Whoever can open the store needs no key.
    assert "van" in memsift("list", key=secret).out
    assert "lacks write access" in memsift("remember", "The van is red.", key=secret, code=1).err
    memsift("key", "revoke", "reader")
    assert "revoked" in memsift("list", key=secret, code=1).err


def test_mistakes_are_named(memsift, monkeypatch):
    memsift("key", "create", "笔记本")
    assert "already" in memsift("key", "create", "笔记本", code=1).err
    assert "name: " in memsift("key", "create", "a (key b)", code=1).err
    assert "bank: " in memsift("key", "create", "a", "--bank", "", code=1).err
    assert "not found" in memsift("key", "revoke", "a", code=1).err
    memsift("key", "create", "a", "--level", "root", code=2)
    assert states(memsift) == {"笔记本": True}
    monkeypatch.setenv("MEMSIFT_URL", "memory.invalid")
    assert "where the server runs" in memsift("key", "create", "b", code=1).err


def test_a_reset_opens_only_the_next_server(memsift, services):
    memsift("key", "create", "one")
    assert keys.keys_required(services)
    memsift("key", "reset", stdin=b"n\n", code=1)
    assert "1 key" in memsift("key", "reset", "--yes").out
    assert keys.keys_required(services)
    assert "now needs a key" in memsift("key", "create", "two").err
    services.store.close()


def test_a_restore_revives_no_key_and_loses_none(memsift, settings, on_postgres):
    memsift("key", "create", "kept")
    memsift("key", "create", "leaked")
    backup = memsift("backup", "create").out.strip()
    memsift("key", "revoke", "leaked")
    memsift("key", "create", "newer")
    memsift("backup", "restore", backup, "--yes")
    assert states(memsift) == {"kept": True, "leaked": False, "newer": True}

    if not on_postgres:
        shutil.rmtree(settings.home)
        memsift("backup", "restore", backup, "--yes")
        assert states(memsift) == {"kept": True, "leaked": False}
