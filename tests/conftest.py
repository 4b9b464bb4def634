"""Real parts for every test: the encoder, a store on disk, the worker, and the app in process or on a socket."""

import gc
import os
import shutil
import socket
import threading
import time
from datetime import UTC, datetime
from functools import lru_cache

import pytest
import uvicorn
from fastapi.testclient import TestClient
from hypothesis import settings as hypothesis_settings

from memsift.models.entailment import Entailment
from memsift.models.registry import Models
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from memsift.store.store import Store
from tests.postgres import Cluster, find_programs
from tests.support import Bank, Clock, CommandLine, missing

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
os.environ["TZ"] = "UTC"  # A bank takes the machine's zone.
time.tzset()
gc.set_threshold(20_000)  # As in the server.


def pytest_addoption(parser):
    parser.addoption("--store", choices=("sqlite", "postgres"), default="sqlite", help="What the app stores in.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Mark the tests that need a slow part. A run on PostgreSQL leaves out those that it changes nothing for."""
    for item in items:
        if {"browser", "hermes", "postgres", "provider"} & set(item.fixturenames):
            item.add_marker("slow")
    if config.getoption("store") == "postgres":
        items[:] = [item for item in items if "on_postgres" in item.fixturenames]


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test may reach the developer's own store or server. The model cache is shared on purpose."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MEMSIFT_") and "MODEL_" not in name]:
            patch.delenv(name)
        patch.setenv("MEMSIFT_HOME", str(tmp_path_factory.mktemp("unused") / "home"))
        yield


@pytest.fixture(scope="session")
def models(_own_environment):
    loaded = Models(Settings.load())
    assert loaded.encoder.get(), loaded.encoder.problem
    # Many tests say the same sentences. The real model reads each pair, but only once.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Entailment, "logits", lru_cache(2000)(Entailment.logits))
        yield loaded


@pytest.fixture
def clock():
    return Clock(datetime(2026, 6, 17, 12, tzinfo=UTC))


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        missing("POSTGRES_BIN does not name the bin folder of a PostgreSQL with pgvector")
    with Cluster(wal_recycle="off", wal_init_zero="off") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def _empty_database(postgres):
    url = postgres.new_database()
    Store(url).close()
    return url


@pytest.fixture
def database_url(postgres, _empty_database):
    """An empty store on PostgreSQL, whichever store the other tests use."""
    url = postgres.new_database(like=_empty_database)
    yield url
    postgres.drop(url)


@pytest.fixture(scope="session")
def on_postgres(request):
    return request.config.getoption("store") == "postgres"


@pytest.fixture
def settings(tmp_path, request, on_postgres):
    url = request.getfixturevalue("database_url") if on_postgres else None
    return Settings.load(home=tmp_path / "home", database_url=url)


@pytest.fixture(scope="session")
def _empty_store(tmp_path_factory):
    """Copying it is much quicker than migrating a new one for each test."""
    path = tmp_path_factory.mktemp("empty") / "memsift.db"
    Store(path).close()
    return path


@pytest.fixture
def services(settings, clock, models, _empty_store):
    if not settings.home.exists() and not settings.database_url:
        settings.home.mkdir(mode=0o700, parents=True)
        shutil.copy(_empty_store, settings.home)
    return Services(settings, clock, models, wait_for_models=True)


@pytest.fixture
def http(services):
    with TestClient(create_app(services)) as client:
        yield client


@pytest.fixture
def bank(http, clock):
    return Bank(http, clock).create()


@pytest.fixture
def chunks(bank):
    """A bank that stores each item as it is, for tests of what does not depend on the models' judgement."""
    bank.configure(retain_extraction_mode="chunks")
    return bank


@pytest.fixture
def url(services):
    """The app on a real socket. Use this or `http`, not both: each runs the worker."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # By default both ends drop an idle connection after 5 seconds, so a request could meet the server's close.
        config = uvicorn.Config(create_app(services), log_config=None, access_log=False, timeout_keep_alive=600)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.005)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def memsift(url, monkeypatch, capsys):
    """The command line, talking to that server."""
    monkeypatch.setenv("MEMSIFT_URL", url)
    return CommandLine(monkeypatch, capsys)
