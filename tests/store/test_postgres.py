"""What only PostgreSQL needs. The rest of the suite runs on it with `--store postgres`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient

from memsift.curate import upkeep
from memsift.domain.errors import InvalidError, StoreError
from memsift.domain.source import Document, Passage
from memsift.domain.time import system_clock
from memsift.recall.indexing import Indexer
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from memsift.store.migrations import FORMAT_TABLE
from memsift.store.postgres import scrubbing, server
from memsift.store.store import Store
from memsift.store.tables import schema
from tests.postgres import run
from tests.support import Bank, CommandLine

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"


@pytest.fixture
def settings(tmp_path, database_url):
    return Settings.load(home=tmp_path / "home", database_url=database_url, backups_kept=0)


@pytest.fixture
def stores(database_url):
    """Each has connections and locks of its own, as two processes would."""
    with closing(Store(database_url)) as one, closing(Store(database_url)) as other:
        yield one, other


def add_bank(store, name):
    with store.write() as tx:
        return tx.banks.find_or_add(name, system_clock())


def files_holding(postgres, text):
    """In the whole cluster: tables, catalogs and the write-ahead log."""
    run(postgres.url(), "CHECKPOINT")
    paths = [path for path in (postgres.folder / "data").rglob("*") if path.is_file()]
    return [path for path in paths if text.encode() in path.read_bytes()]


def test_the_migrations_make_the_tables_that_the_code_declares(stores):
    with stores[0].database.read() as connection:
        options = {"version_table": FORMAT_TABLE, "include_name": lambda name, *_: name != "search_tables"}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema) == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ("UPDATE memsift_format SET version_num = '9999'", "newer memsift"),
        ("DROP TABLE evidence CASCADE", "damaged.*evidence"),
        ("DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE recipes ()", "another program"),
    ],
)
def test_a_database_that_cannot_be_used_is_refused_and_left_alone(database_url, spoil, cause):
    run(database_url, spoil)
    before = run(database_url, TABLES)
    with pytest.raises(StoreError, match=cause):
        Store(database_url)
    assert run(database_url, TABLES) == before


def test_a_server_that_is_too_old_is_refused(database_url, monkeypatch):
    monkeypatch.setattr(server, "_OLDEST_SERVER", 999)
    with pytest.raises(StoreError, match=r"it is PostgreSQL \d+, and memsift needs 999 or later"):
        Store(database_url)


def test_keys_may_pass_32_bits_and_still_be_exported_and_imported(chunks, services, database_url):
    run(database_url, "SELECT setval(oid, 5000000000) FROM pg_class WHERE relkind = 'S' AND relname <> 'banks_key_seq'")
    chunks.say("The van is blue.")
    with services.store.write() as tx:
        bank = tx.banks.named("home").key
        [key] = tx.memories.keys(bank)
        tx.jobs.defer(bank, "observe", key, services.clock())
    archive = chunks.http.get(chunks.post("/transfer/export", 202)["download_url"]).content
    chunks.http.post("/v1/default/banks/home/transfer/import?target_bank_id=copy", files={"file": archive})
    assert key > 2**32
    assert Bank(chunks.http, chunks.clock, "copy").facts() == ["The van is blue."]


def test_a_memory_with_more_words_than_a_tsvector_holds_does_not_keep_its_bank_from_being_indexed(chunks, services):
    chunks.say("The van is blue.")
    with services.store.write() as tx:
        bank = tx.banks.named("home")
        terms = np.arange(2**31, 2**31 + 200_000, dtype="<u4").tobytes()
        tx.memories.update(tx.memories.keys(bank.key)[0], terms=terms)
    with services.store.search_tables() as tables:
        tables.build(bank, services.models.encoder.get().name)
        assert [table.size for table in tables.all()] == [1]


def test_an_error_names_the_database_but_never_the_password(postgres):
    with pytest.raises(StoreError, match=r"at postgresql://127.0.0.1:\d+/absent.*does not exist") as refusal:
        Store(postgres.url("absent", user="memsift:hunter2"))
    assert "hunter2" not in str(refusal.value)
    for url in ("mysql://me:hunter2@127.0.0.1/db", "postgresql://me:hunter2%zz@127.0.0.1/db"):
        with pytest.raises(InvalidError, match="must have the form") as refusal:
            Store(url)
        assert "hunter2" not in str(refusal.value)


def test_an_ordinary_role_is_enough_once_pgvector_is_there(postgres):
    run(postgres.url(), "CREATE ROLE plain LOGIN")
    run(postgres.url(), "CREATE DATABASE plain OWNER plain")
    with pytest.raises(StoreError, match="CREATE EXTENSION vector"):
        Store(postgres.url("plain", user="plain"))
    run(postgres.url("plain"), "CREATE EXTENSION vector")
    with closing(Store(postgres.url("plain", user="plain"))) as store:
        add_bank(store, "home")
        assert "write-ahead log" in store.scrub()[-1]


def test_processes_that_start_together_set_up_one_store(postgres):
    url = postgres.new_database()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Store(url).close(), range(3)))
    assert len(run(url, "SELECT * FROM memsift_format")) == 1


def test_writers_in_two_processes_take_turns(stores):
    key = add_bank(stores[0], "home").key

    def count_up(store, banks):
        for _ in range(20):
            with store.write(*banks) as tx:
                tx.banks.update(key, revision=tx.banks.get(key).revision + 1)

    with ThreadPoolExecutor() as pool:
        list(pool.map(count_up, stores * 2, [[], [key], ["home"], ["other", "home"]]))
    assert add_bank(stores[1], "home").revision == 80


def test_a_write_held_open_in_one_bank_delays_no_other(services, bank, stores):
    busy = Bank(bank.http, bank.clock, "busy").create()
    with ThreadPoolExecutor(30) as pool, stores[0].write("busy") as tx:
        now = bank.clock()
        tx.banks.update(tx.banks.named("busy").key, updated_at=now)
        waiting = [pool.submit(busy.configure, enable_reranking=False) for _ in range(30)]  # More than the pool holds.
        bank.say("I play the oboe.")
        assert bank.recall("Which instrument do I play?") == ["I play the oboe."]
        upkeep.count_recalls(services)
        bank.patch(f"/memories/{bank.fact('oboe')['id']}", state="invalidated")
        Bank(bank.http, bank.clock, "new").say("I play the harp.")
        assert not any(each.done() for each in waiting)
    assert all(each.result() for each in waiting)


def test_a_passage_that_commits_after_a_later_one_is_still_indexed(services, stores):
    indexer, now = Indexer(services), system_clock()

    def add_passage(tx, name):
        bank = tx.banks.find_or_add(name, now).key
        document = tx.documents.add(Document(bank=bank, id="doc", tags=[], created_at=now, updated_at=now)).key
        said = {"role": "text", "text": "The van is blue.", "digest": "", "said_at": now, "recorded_at": now}
        tx.passages.add(Passage(bank=bank, document=document, part=None, position=0, **said))

    def index():
        for _ in range(5):
            indexer()

    with closing(services.store):
        with stores[0].write("slow") as slow:
            add_passage(slow, "slow")
            with stores[1].write("quick") as quick:
                add_passage(quick, "quick")
            index()
        index()
        with services.store.read() as tx:
            assert tx.passage_entries.missing(0, 10) == []


def test_a_secret_that_one_server_masked_is_masked_by_another_and_is_in_no_file(postgres, bank, settings, models):
    secret, again = "heron4821", "The parcel goes on shelf heron4821."
    with TestClient(create_app(Services(settings, bank.clock, models))) as http:
        there = Bank(http, bank.clock)
        bank.say(f"My password is {secret}")
        there.chat(("user", again))
        assert secret not in there.passages("chat")[0]
        assert files_holding(postgres, secret) == []
        there.say(again, document_id="theirs", metadata={"user_id": "someone else"})
        assert there.passages("theirs") == [again]


def test_a_pause_holds_up_the_other_process_s_writes_but_not_its_reads(stores):
    ours, theirs = stores
    with ThreadPoolExecutor() as pool:
        with ours.paused():
            waiting = pool.submit(add_bank, theirs, "second")
            with pytest.raises(TimeoutError):
                waiting.result(0.2)
            first = add_bank(ours, "first")
            with theirs.read() as tx:
                assert tx.banks.page().items == [first]
        assert waiting.result().key > first.key


def test_a_read_does_not_see_a_later_write(stores):
    with stores[0].read() as tx:
        assert tx.banks.page().total == 0
        add_bank(stores[1], "home")
        assert tx.banks.page().total == 0


def test_a_restart_is_a_clear_error_and_then_over(postgres, chunks):
    chunks.say("The van is blue.")
    postgres.stop("immediate")
    try:
        assert "the store refused" in chunks.post("/memories/recall", 503, query="van")["detail"]
    finally:
        postgres.start()
    chunks.say("The shed is red.")
    assert chunks.facts() == ["The van is blue.", "The shed is red."]


def test_what_postgresql_cannot_hold_is_no_crash(chunks):
    assert "NUL" in Bank(chunks.http, chunks.clock, "a%00b").get("/stats", 400)["detail"]
    name = "".join(chr(0x20000 + number * 7919 % 40_000) for number in range(1024))
    reply = chunks.post("/memories", 400, items=[{"content": "The van is blue.", "document_id": name}])
    assert "too large" in reply["detail"]


def test_an_erase_leaves_the_bytes_in_no_file_of_the_cluster_even_with_a_reader_about(
    postgres, bank, stores, database_url
):
    for number in range(2):
        bank.say(f"Vault {number} opens with quetzalcoatl. It is on floor {number}.", tags=["quetzalcoatl"])
    run(database_url, "ANALYZE")
    assert files_holding(postgres, "quetzalcoatl")
    is_reading, may_end = threading.Event(), threading.Event()

    def read_for_long():
        with stores[0].read() as tx:
            tx.keys.all()
            is_reading.set()
            may_end.wait(0.7)

    with ThreadPoolExecutor() as pool:
        pool.submit(read_for_long)
        is_reading.wait()
        receipt = bank.post("/erase", text="quetzalcoatl")
        may_end.set()
    assert files_holding(postgres, "quetzalcoatl") == []
    assert any("write-ahead log" in place for place in receipt["out_of_reach"])
    assert not any("memsift vacuum" in place for place in receipt["out_of_reach"])


def test_an_erase_says_when_a_table_was_too_large_to_rewrite(bank, monkeypatch):
    monkeypatch.setattr(scrubbing, "LARGEST_REWRITTEN", 0)
    bank.say("The vault opens with zanzibar.")
    assert any("memsift vacuum" in place for place in bank.post("/erase", text="zanzibar")["out_of_reach"])


def test_an_erase_beside_another_bank_locks_no_table_and_vacuum_drops_the_bytes(
    postgres, chunks, stores, database_url, monkeypatch, capsys
):
    other = Bank(chunks.http, chunks.clock, "other")
    other.say("I play the oboe.")
    chunks.say("The vault opens with xochiquetzal.")

    # Any lock that could hold up a read or a write would have to wait for these, and the erasure would fail.
    with psycopg.connect(database_url) as holder, stores[0].write("other"):
        holder.execute(f"LOCK {', '.join(schema.tables)} IN ROW EXCLUSIVE MODE")
        receipt = chunks.post("/erase", text="xochiquetzal")
    assert any("memsift vacuum" in place for place in receipt["out_of_reach"])
    report = chunks.post("/verify", gone=["xochiquetzal"])
    assert report["passed"]
    assert "No file outside PostgreSQL holds its bytes" in [step["name"] for step in report["steps"]]
    assert files_holding(postgres, "xochiquetzal")

    memsift = CommandLine(monkeypatch, capsys)
    assert "MEMSIFT_DATABASE_URL" in memsift("vacuum", "--yes", code=1).err
    monkeypatch.setenv("MEMSIFT_DATABASE_URL", database_url)
    [left] = memsift("vacuum", "--yes", "--json").json["out_of_reach"]
    assert "write-ahead log" in left
    assert files_holding(postgres, "xochiquetzal") == []
    assert other.facts() == ["I play the oboe."]
