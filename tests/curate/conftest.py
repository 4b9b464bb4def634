"""One app for all these tests, emptied after each: starting one takes longer than most of them do."""

import shutil
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient

from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from tests.support import Clock

START = datetime(2026, 6, 17, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, models, request, on_postgres):
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    settings = Settings.load(home=tmp_path_factory.mktemp("curate") / "home", database_url=url)
    services = Services(settings, Clock(START), models, wait_for_models=True)
    with TestClient(create_app(services)) as http:
        yield services, http


@pytest.fixture
def services(shared):
    services, _ = shared
    services.clock.now = START
    yield services
    with services.store.write() as tx:
        tx.banks.delete(bank.key for bank in tx.banks.page().items)
    shutil.rmtree(services.backups.folder, ignore_errors=True)


@pytest.fixture
def http(shared, services):
    _, http = shared
    yield http
    http.headers.pop("X-Memsift-Actor", None)


@pytest.fixture
def clock(services):
    return services.clock


@pytest.fixture
def settings(services):
    return services.settings
