import pytest
from prometheus_client.parser import text_string_to_metric_families

from memsift.domain.errors import StoreError
from memsift.domain.job import Job

RECALL = "/v1/default/banks/{bank_id}/memories/recall"


def scrape(http):
    families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    return {
        (sample.name.removeprefix("memsift_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_requests_are_counted_by_route_and_no_input_is_a_label(http, bank):
    bank.say("The spare key is under the fern.")
    for _ in range(2):
        bank.recall("fern")
    bank.post("/memories/recall", status=422)
    bank.get("/documents/fern", status=404, q="fern")
    http.get("/fern")
    http.request("FERN", "/health")
    found = scrape(http)
    assert [found["request_seconds_count", "POST", RECALL, status] for status in ("200", "422")] == [2, 1]
    assert found["request_seconds_count", "GET", "other", "404"] == 1
    assert "fern" not in http.get("/metrics").text.lower()
    assert not any(f"/{bank.name}/" in str(labels) for labels in found)


def test_the_gauges_follow_the_store(http, chunks, services, clock):
    chunks.say("The spare key is under the fern.")
    http.post("/v1/default/backups")
    taken = clock.now.timestamp()
    with services.store.write() as tx:
        tx.jobs.add(Job.new(tx.banks.named(chunks.name).key, "clone_bank", clock()))  # No worker takes this kind.
    clock.advance(minutes=5)
    found = scrape(http)
    assert [found[name,] for name in ("banks", "memories", "store_up", "store_lost", "encoder_ready")] == [
        1,
        1,
        1,
        0,
        1,
    ]
    assert [found["jobs", status] for status in ("pending", "failed")] == [1, 0]
    assert found["oldest_job_seconds",] == pytest.approx(300, abs=5)
    assert found["last_backup_timestamp_seconds",] == pytest.approx(taken, abs=5)
    assert found["disk_free_bytes", "backups"] > 0


def test_a_store_that_is_down_shows_in_health_and_metrics(http, services, monkeypatch):
    def refuse():
        raise StoreError("db7.internal does not answer")

    scrape(http)
    with monkeypatch.context() as patch:
        patch.setattr(services.store, "read", refuse)
        health = http.get("/health")
        assert (health.status_code, health.json()["status"]) == (503, "unhealthy")
        assert "db7" not in health.text
        assert http.get("/health/live").is_success
        assert scrape(http)["store_up",] == 0
    assert http.get("/health").json()["status"] == "healthy"
