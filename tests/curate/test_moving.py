"""Moving a store to PostgreSQL, and backing it up and restoring it there."""

from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient
from filelock import FileLock

from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from memsift.store import migrations
from memsift.store.store import Store
from memsift.store.tables import schema
from tests.curate.support import ACCOUNTANT, LEEDS, WHERE, company, debugging, invalidate
from tests.postgres import run
from tests.support import Bank, CommandLine

BACKUPS = "/v1/default/backups"
QUESTIONS = (WHERE, "Why did the SSH tunnel fail?", "我喜欢喝什么？", "Who is our accountant?")


@pytest.fixture
def serving(tmp_path, clock, models):
    @contextmanager
    def serve(url=None):
        settings = Settings.load(home=tmp_path / "home", database_url=url, backups_kept=0)
        with TestClient(create_app(Services(settings, clock, models, wait_for_models=True))) as http:
            yield Bank(http, clock)

    return serve


@pytest.fixture
def move(tmp_path, database_url, monkeypatch, capsys):
    def run_it(code=0):
        with monkeypatch.context() as patch:
            patch.setenv("MEMSIFT_HOME", str(tmp_path / "home"))
            patch.setenv("MEMSIFT_DATABASE_URL", database_url)
            return CommandLine(patch, capsys)("move-to-postgres", "--json", code=code)

    return run_it


def fill(bank):
    company(bank, tags=["team:ops"], metadata={"b": "tab\there", "a": 'back\\slash "😀"\n\\N'})
    debugging(bank)
    bank.say(f"{LEEDS} 我喜欢喝绿茶。")
    invalidate(bank, bank.fact("Perpetua"))
    bank.settle()


def answers(bank):
    found = [bank.results(question) for question in QUESTIONS]
    assert all(found[:3])
    scores = [result.pop("scores")["final"] for results in found for result in results]
    return found, scores


def same(answered):
    """A sum's last digit depends on where its row lies in the index."""
    return answered[0], pytest.approx(answered[1])


def rows(place):
    with closing(Store(place)) as store, store.database.read() as connection:
        found = {}
        for name, table in schema.tables.items():
            columns = [column for column in table.c if column.name != "generation"]
            found[name] = connection.execute(table.select().with_only_columns(*columns).order_by(table.c.key)).all()
        return found


def test_all_data_is_there_after_a_move(serving, move, database_url, tmp_path):
    with serving() as bank:
        fill(bank)
        before = answers(bank)
    stored = rows(tmp_path / "home" / "memsift.db")

    report = move().json

    assert rows(database_url) == stored
    assert (report["banks"], report["memories"]) == (1, len(stored["memories"]))
    assert not (tmp_path / "home" / "memsift.db").exists()
    with serving(database_url) as bank:
        assert answers(bank) == same(before)
        bank.say("I play the oboe.")
        assert bank.recall("oboe") == ["I play the oboe."]
        assert bank.http.get("/v1/default/status").json()["loss"] is None


def test_a_move_that_cannot_be_done_changes_nothing(serving, move, database_url, tmp_path):
    assert "not found" in move(1).err
    with serving() as bank:
        company(bank)
    file = tmp_path / "home" / "memsift.db"
    stored = rows(file)
    with FileLock(tmp_path / "home" / "server.lock"):
        assert "stop it first" in move(1).err

    garble = "BEGIN NEW.text = upper(NEW.text); RETURN NEW; END"
    run(database_url, f"CREATE FUNCTION garble() RETURNS trigger LANGUAGE plpgsql AS '{garble}'")
    run(database_url, "CREATE TRIGGER garble BEFORE INSERT ON evidence FOR EACH ROW EXECUTE FUNCTION garble()")
    assert "evidence differs" in move(1).err
    assert not any(rows(database_url).values())

    with serving(database_url) as bank:
        bank.create()
    assert "already has banks" in move(1).err
    assert rows(file) == stored


def test_recall_is_the_same_after_a_restore_on_every_server_and_on_sqlite(serving, database_url):
    with serving(database_url) as bank, serving(database_url) as elsewhere:
        fill(bank)
        before, backup = answers(bank), bank.http.post(BACKUPS).json()["path"]
        bank.say(f"Our warehouse is in Hull. {ACCOUNTANT}")
        assert answers(elsewhere) != same(before)
        bank.http.post(f"{BACKUPS}/restore", json={"path": backup}).raise_for_status()
        assert answers(bank) == same(before) == answers(elsewhere)
    with serving() as bank:
        bank.http.post(f"{BACKUPS}/restore", json={"path": backup}).raise_for_status()
        assert answers(bank) == same(before)


def test_a_private_backup_is_taken_before_a_migration(database_url, tmp_path, clock, models, monkeypatch):
    monkeypatch.setattr(migrations, "FORMATS", [*migrations.FORMATS, "next"])
    services = Services(Settings.load(home=tmp_path / "home", database_url=database_url), clock, models)
    services.store.close()
    assert [(backup.occasion, backup.path.stat().st_mode & 0o777) for backup in services.backups.all()] == [
        ("migration", 0o600)
    ]
