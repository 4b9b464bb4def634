"""Backups, and restoring one without bringing back what was erased."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient

from memsift.curate import upkeep
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from memsift.store import migrations
from tests.curate.support import ACCOUNTANT, WAREHOUSE, WHERE, company, contents, dump, invalidate, source
from tests.support import Bank

BACKUPS = "/v1/default/backups"


def back_up(http):
    return Path(http.post(BACKUPS).raise_for_status().json()["path"])


def restore(http, path, status=200):
    reply = http.post(f"{BACKUPS}/restore", json={"path": str(path)})
    assert reply.status_code == status, reply.text
    return reply.json()


def occasions(http):
    return [backup["occasion"] for backup in http.get(BACKUPS).json()["items"]]


def test_back_up_erase_lose_the_data_folder_and_restore(tmp_path, clock, models):
    settings = Settings.load(home=tmp_path / "home")

    @contextmanager
    def serving():
        with TestClient(create_app(Services(settings, clock, models, wait_for_models=True))) as http:
            yield http, Bank(http, clock)

    with serving() as (http, bank):
        company(bank)
        bank.say("我们的项目叫藍鯨計劃。我喜欢喝绿茶。", document_id="notes")
        bank.say("My dentist is Dr Okonkwo.", document_id="health")
        bank.say("I play the oboe. My locker is in Zanzibar.", document_id="hobby")
        invalidate(bank, bank.fact("Perpetua"))
        backup = back_up(http)
        bank.post("/erase", text="蓝鲸计划")
        bank.post("/erase", document_id="health")
        bank.delete(f"/memories/{bank.fact('Zanzibar')['id']}")
        expected = [(memory["id"], memory["text"], memory["status"]) for memory in bank.memories(state="all")]
    shutil.rmtree(settings.home)

    with serving() as (http, bank):
        assert restore(http, backup)["erasures_applied"] == 3
        assert [(each["id"], each["text"], each["status"]) for each in bank.memories(state="all")] == expected
        assert len(expected) == 4
        assert bank.recall(WHERE)[0] == WAREHOUSE
        assert source(bank, "notes") == "[erased]我喜欢喝绿茶。"
        assert bank.post("/verify")["passed"]
        bank.say("My dentist is Dr Okonkwo.", document_id="health")
        stored = contents(settings.home) + (settings.backups / "erasures.jsonl").read_text().lower()
        assert [word for word in ("蓝鲸计划", "okonkwo", "zanzibar") if word in stored] == []


def test_a_restore_keeps_what_it_replaces_and_says_what_is_lost(bank, http):
    company(bank)
    backup = back_up(http)
    bank.say("I play the oboe.")
    assert bank.recall("oboe")
    restored = restore(http, backup.name)
    assert "lost" in restored["warning"]
    assert "I play the oboe." not in bank.facts() + bank.recall("oboe")
    restore(http, restored["replaced_store_kept_at"])
    assert bank.recall("oboe")[0] == "I play the oboe."


def test_words_that_only_a_backup_holds_can_be_erased(bank, http):
    company(bank)
    backup = back_up(http)
    bank.delete("/documents/company")
    assert not bank.post("/erase", text="Swindon")["matched"]
    restore(http, backup)
    assert bank.facts() == [ACCOUNTANT]


def test_a_restore_keeps_what_was_said_afresh_after_an_erase(bank, http):
    company(bank)
    bank.post("/erase", text="Swindon")
    bank.say(WAREHOUSE)
    assert restore(http, back_up(http))["erasures_applied"] == 0
    assert WAREHOUSE in bank.facts()


def test_an_erase_rehearsed_on_a_clone_does_not_reach_the_next_clone(bank, http, clock):
    company(bank)
    trial = Bank(http, clock, "trial")
    bank.call("POST", "/clone", status=202, target_bank_id="trial")
    trial.post("/erase", text="Swindon")
    trial.delete("")
    bank.call("POST", "/clone", status=202, target_bank_id="trial")
    restore(http, back_up(http))
    assert WAREHOUSE in trial.facts()


def test_a_backup_folder_that_was_moved_brings_its_ledger(bank, http, services, tmp_path):
    company(bank)
    backup = back_up(http)
    bank.post("/erase", text="Swindon")
    moved = Path(shutil.move(backup.parent, tmp_path / "moved"))
    ledger = moved / "erasures.jsonl"
    ledger.write_text(ledger.read_text().strip() + '\n{"format": 1, "act', "utf-8-sig", newline="\r\n")
    assert "could not be read: 1" in restore(http, moved / backup.name)["warning"]
    assert bank.facts() == [ACCOUNTANT]
    assert bank.post("/verify")["passed"]


def test_a_ledger_from_a_newer_release_stops_a_restore_that_could_not_apply_it(bank, http, services):
    company(bank)
    backup = back_up(http)
    bank.post("/erase", text="Swindon")
    services.backups.append_to_ledger('{"format": 2, "said_in_another_way": true}')
    before = dump(services), services.backups.ledger.read_bytes()
    assert "newer memsift" in restore(http, backup, 503)["detail"]
    assert (dump(services), services.backups.ledger.read_bytes()) == before


def test_a_file_that_only_looks_like_a_backup_is_passed_over(http):
    back_up(http).with_name("memsift-20261399T000000.000000Z-daily.db").touch()
    assert occasions(http) == ["manual"]


def _database(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "status", "cause"),
    [
        (lambda path: path.unlink(), 404, "not found"),
        (lambda path: path.write_bytes(b""), 400, "not a backup"),
        (lambda path: (path.unlink(), _database(path, "PRAGMA journal_mode=WAL")), 400, "not a backup"),
        (lambda path: path.write_bytes(b"notes\n" * 2000), 400, "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), 400, "not a usable backup"),
        (lambda path: (path.unlink(), _database(path, "CREATE TABLE songs (title)")), 400, "another program"),
        (lambda path: _database(path, "UPDATE memsift_format SET version_num = '9999'"), 400, "newer memsift"),
    ],
    ids=["missing", "empty", "no tables", "text", "cut short", "foreign", "newer"],
)
def test_a_bad_backup_is_refused_and_changes_nothing(bank, http, services, spoil, status, cause):
    bank.configure(timezone="Asia/Taipei")
    backup = back_up(http)
    spoil(backup)
    before = dump(services), backup.exists() and backup.read_bytes()
    assert cause in restore(http, backup, status)["detail"]
    assert (dump(services), backup.exists() and backup.read_bytes()) == before
    assert {path.name for path in backup.parent.iterdir()} <= {backup.name}


def test_the_daily_backup_skips_an_empty_store_and_rotates_only_its_own_kind(bank, http, services, clock):
    upkeep.back_up_daily(services)
    assert occasions(http) == []
    company(bank)
    back_up(http)
    for _ in range(2 * (services.settings.backups_kept + 2)):
        upkeep.back_up_daily(services)
        clock.advance(hours=12)
    assert occasions(http) == ["daily"] * services.settings.backups_kept + ["manual"]
    assert http.get(BACKUPS).json()["items"][0]["taken_at"].startswith("2026-06-25")


def test_automatic_backups_can_be_turned_off(services, clock):
    assert replace(services.backups, kept=0).create_automatic("daily", clock()) is None
    assert services.backups.all() == []


def test_a_backup_is_taken_before_a_migration(tmp_path, clock, models, monkeypatch):
    settings = Settings.load(home=tmp_path / "home")
    for expected in ([], ["migration"]):
        services = Services(settings, clock, models)
        services.store.close()
        assert [backup.occasion for backup in services.backups.all()] == expected
        monkeypatch.setattr(migrations, "FORMATS", [*migrations.FORMATS, "next"])


def test_an_erase_can_purge_the_backups_and_what_a_crash_left_but_no_other_file(bank, http):
    company(bank)
    backup = back_up(http)
    (backup.parent / "memsift-unfinished-x").mkdir()
    shutil.copy(backup, backup.parent / "memsift-unfinished-x" / "memsift.db")
    (backup.parent / "mine.db").touch()
    assert bank.post("/erase", text="Swindon", purge_backups=True)["purged"] == [str(backup)]
    assert sorted(path.name for path in backup.parent.iterdir()) == ["erasures.jsonl", "mine.db"]


def test_a_preview_names_what_a_restore_would_lose_and_changes_nothing(bank, http, services):
    memory = company(bank)
    backup = back_up(http)
    invalidate(bank, memory)
    Bank(http, bank.clock, "work").say("The van is blue.")
    before = dump(services), backup.read_bytes()
    lost = http.post(f"{BACKUPS}/preview-restore", json={"path": backup.name}).json()
    assert (lost["banks"], lost["total"]) == (["work"], 2)
    named = {(each["bank_id"], each["text"], each["in_backup"]) for each in lost["memories"]}
    assert named == {("work", "The van is blue.", False), ("home", WAREHOUSE, True)}
    assert (dump(services), backup.read_bytes()) == before
    assert list(backup.parent.iterdir()) == [backup]


def test_only_a_listed_backup_can_be_deleted(bank, http, services, tmp_path):
    bank.post("/erase", text="Swindon")
    doomed, kept = back_up(http), back_up(http)
    elsewhere = Path(shutil.copy(kept, tmp_path))
    for other in (elsewhere, services.backups.ledger):
        assert http.delete(f"{BACKUPS}/{quote(str(other), safe='')}").status_code == 404
    http.delete(f"{BACKUPS}/{doomed.name}").raise_for_status()
    assert [path.exists() for path in (doomed, kept, elsewhere, services.backups.ledger)] == [False, True, True, True]
