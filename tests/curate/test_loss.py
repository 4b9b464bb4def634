"""A store that has gone, as the command line meets it when no server runs."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from memsift.curate import upkeep
from memsift.curate.loss import volume_warnings
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from tests.curate.conftest import START
from tests.support import Bank, Clock, CommandLine

KEY = "The spare key is under the fern."
ALARM = "MEMORY MAY BE LOST"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "home/memsift.db"


@pytest.fixture
def memsift(store, models, monkeypatch, capsys):
    """With one memory, and a backup of it."""
    monkeypatch.setenv("MEMSIFT_HOME", str(store.parent))
    monkeypatch.setattr("memsift.services.Models", lambda _: models)
    memsift = CommandLine(monkeypatch, capsys)
    memsift("remember", KEY)
    assert ALARM not in memsift("backup", "create").err
    return memsift


def offered(run):
    return re.search("`memsift (backup restore .*?)`", run.err)[1].split()


@pytest.mark.parametrize(
    "lose", [lambda file: shutil.rmtree(file.parent), lambda file: file.unlink(), lambda file: file.write_bytes(b"")]
)
def test_a_loss_is_told_until_the_offered_restore_is_made(memsift, store, lose):
    lose(store)
    assert ALARM in memsift("remember", "The boat is called Petrel.").err
    status = memsift("status", "--json")
    assert ALARM in status.json["loss"]
    memsift(*offered(status), "--yes")
    found = memsift("recall", "where is the key?")
    assert KEY in found.out
    assert ALARM not in found.err


def test_a_fresh_start_can_be_meant_and_the_next_loss_is_told_again(memsift, store):
    store.unlink()
    assert ALARM not in memsift("start-afresh").err
    assert ALARM not in memsift("status").err
    store.unlink()
    assert ALARM in memsift("status").err


def spoil(file):
    file.write_bytes(file.read_bytes()[:6000])


def upgrade(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript("UPDATE memsift_format SET version_num = '9999'")


@pytest.mark.parametrize(("change", "cause"), [(spoil, "move the file"), (upgrade, "upgrade memsift")])
def test_a_store_that_cannot_be_used_stops_everything_and_is_left_alone(memsift, store, change, cause):
    change(store)
    before = store.read_bytes()
    for command in (["serve", "--port", 0], ["remember", "More."], ["status"]):
        assert cause in memsift(*command, code=1).err
    assert store.read_bytes() == before
    store.rename(store.with_name("aside.db"))
    memsift(*offered(memsift("backup", "list")), "--yes")
    assert KEY in memsift("list").out


def test_deleting_every_bank_is_no_loss(bank, http):
    bank.say(KEY)
    http.get("/health")
    http.post("/v1/default/backups").raise_for_status()
    bank.delete("")
    assert http.get("/health").json()["status"] == "healthy"


def test_after_a_loss_health_says_so_and_no_good_backup_is_pushed_out(models, tmp_path):
    clock, common = Clock(START), {"backup_dir": tmp_path / "backups", "backups_kept": 1}
    earlier = Services(Settings.load(home=tmp_path / "earlier", **common), clock, models)
    with closing(earlier.store):
        good = earlier.backups.create("daily", clock())
    services = Services(Settings.load(home=tmp_path / "later", **common), clock, models, wait_for_models=True)
    with TestClient(create_app(services)) as http:
        Bank(http, clock).say(KEY)
        for _ in range(2):
            clock.advance(days=2)
            upkeep.back_up_daily(services)
        assert len(services.backups.all()) >= 3
        health = http.get("/health").raise_for_status().json()
        assert (health["status"], health["store"]["lost"]) == ("degraded", True)
        assert good.path.name in health["warning"]
        assert str(tmp_path) not in health["warning"]
        assert "memsift_store_lost 1.0" in http.get("/metrics").text
        http.post("/v1/default/start-afresh").raise_for_status()
        assert http.get("/health").json()["status"] == "healthy"
        assert good.path.exists()


@pytest.mark.parametrize(
    ("mounts", "unkept"),
    [
        ([], ["store", "backups"]),
        (["/my\\040data ext4"], []),
        (["/my\\040data/home ext4"], ["backups"]),
        (["/my ext4", "/my\\040data/home-backups nfs4"], ["store"]),
        (["/my\\040data ext4", "/my\\040data/home tmpfs"], ["store"]),
    ],
)
def test_in_a_container_a_folder_on_no_volume_is_named(tmp_path, monkeypatch, mounts, unkept):
    for name in ("container", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/mounts").write_text("".join(f"device {each} rw 0 0\n" for each in ["/ overlay", *mounts]))
    settings = Settings.load(home="/my data/home")
    assert volume_warnings(settings, tmp_path) == []
    (tmp_path / ".dockerenv").touch()
    assert [re.search(r"so the (\w+)", warning)[1] for warning in volume_warnings(settings, tmp_path)] == unkept
