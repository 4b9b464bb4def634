"""What users stored with a release opens, whole, in every later one. `make_release.py` says what was stored."""

import json
from datetime import timedelta
from zipfile import ZipFile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from memsift import __version__
from memsift.curate.keys import OWN_KEY
from memsift.store.memories import search_columns
from memsift.store.migrations import FORMAT_TABLE
from memsift.store.tables import memories, schema
from tests.promises.make_release import BEGAN, ERASED, QUEUED, RELEASES, WRONG
from tests.support import Bank, Clock


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def said(release):
    return json.loads((release / "replies.json").read_text("utf-8"))


@pytest.fixture
def clock():
    return Clock(BEGAN + timedelta(minutes=1))


@pytest.fixture
def garden(http, clock):
    http.headers["Authorization"] = f"Bearer {OWN_KEY}"
    return Bank(http, clock, "garden")


def missing(then, now, at=""):
    """What a reply had then and lacks now. It may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for name in then for each in missing(then[name], now.get(name, ...), f"{at} {name}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for n, pair in enumerate(zip(then, now, strict=True)) for each in missing(*pair, f"{at} {n}")]
    return [] if then == now else [f"{at}: was {then!r}, is {now!r}"]


def assert_recalls_and_rulings(garden, said):
    garden.settle()
    assert garden.facts(owner="beekeeper") == garden.facts()  # Its one owner shared what had none, and still does.
    assert garden.facts(owner="stranger") == []
    assert {question: garden.recall(question)[0] for question in said["recalls"]} == said["recalls"]
    facts = garden.facts()
    for text in (WRONG, ERASED):
        garden.say(text, days_ago=30)
    garden.post("/documents/spring/reprocess")
    garden.settle()
    assert garden.facts() == facts


def test_this_release_is_recorded():
    assert (RELEASES / __version__).is_dir(), "run `python -m tests.promises.make_release`"


def test_an_export_imports_whole(release, said, garden):
    files = {"file": (release / "export.zip").read_bytes()}
    other = Bank(garden.http, garden.clock, "other").create()
    other.http.post("/v1/default/banks/other/transfer/import?target_bank_id=garden", files=files).raise_for_status()
    assert missing(said["carried"], {path: garden.get(path) for path in said["carried"]}) == []
    assert_recalls_and_rulings(garden, said)


def test_a_backup_is_restored_and_a_later_erasure_applied_to_it(release, said, garden, services, tmp_path):
    with ZipFile(release / "store.zip") as kept:
        kept.extractall(tmp_path / "kept")
    [backup] = (tmp_path / "kept" / "backups").glob("*.db")
    assert b"zanzibar" in backup.read_bytes()
    garden.http.post("/v1/default/backups/restore", json={"path": str(backup)}).raise_for_status()
    listed = said["carried"]["/memories/list?state=all"]["items"]
    assert {(each["id"], each["text"], each["status"]) for each in garden.memories(state="all")} == {
        (each["id"], each["text"], each["status"]) for each in listed
    }
    assert "zanzibar" not in str(garden.passages("gate"))
    assert_recalls_and_rulings(garden, said)


class TestTheStore:
    @pytest.fixture
    def settings(self, settings, release, tmp_path):
        with ZipFile(release / "store.zip") as kept:
            kept.extractall(tmp_path)
        return settings.model_copy(update={"backup_dir": tmp_path / "backups", "database_url": None})

    def test_it_gives_the_replies_that_it_gave(self, said, garden):
        then = said["carried"] | said["local"]
        assert missing(then, {path: garden.get(path) for path in then}) == []
        assert garden.http.get("/v1/default/status").json()["loss"] is None
        assert_recalls_and_rulings(garden, said)

    def test_its_key_still_opens_what_it_opened_and_its_waiting_work_is_done(self, said, garden, clock):
        (yard := Bank(garden.http, clock, "yard")).settle()
        assert yard.facts() == [QUEUED]
        garden.http.headers["Authorization"] = f"Bearer {said['key']}"
        garden.get("/documents")
        yard.get("/documents", 403)

    def test_the_migrations_bring_its_tables_and_search_terms_up_to_date(self, services):
        with services.store.database.read() as connection, services.store.read() as tx:
            context = MigrationContext.configure(connection, opts={"version_table": FORMAT_TABLE})
            assert compare_metadata(context, schema) == []
            for row in connection.execute(memories.select()):
                assert search_columns(tx.memories.get(row.key)) == {"folded": row.folded, "terms": row.terms}
        services.store.close()
