"""A short, seeded run of schemathesis. `python -m benchmarks.fuzzing` is the long one."""

import pytest

from benchmarks.fuzzing import RECEIVER_HOST, fuzz


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"webhook_allowed_hosts": [RECEIVER_HOST]})


@pytest.mark.slow
def test_no_route_gives_a_server_error(url, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", RECEIVER_HOST)
    monkeypatch.chdir(tmp_path)
    outcome = fuzz(url, examples=3, seed=1, phases=["fuzzing"])
    assert outcome.faults == {}
    assert outcome.left_out == ["POST /v1/default/backups/preview-restore", "POST /v1/default/backups/restore"]
    assert len(outcome.routes) >= 85
    assert outcome.statuses[200] > outcome.statuses.total() / 4  # Most would be refused if they named nothing real.
