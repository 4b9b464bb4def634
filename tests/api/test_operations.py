"""The worker is started by hand here, so that a job can be seen while it waits."""

from contextlib import contextmanager
from uuid import uuid4

import pytest
from fastapi.testclient import TestClient

from memsift import runtime
from memsift.retain.process import process
from memsift.server.api.app import create_app
from tests.support import Bank

VAN = "The van is blue."


@pytest.fixture
def start(services, monkeypatch):
    start_worker, arguments = services.worker.start, []
    monkeypatch.setattr(services.worker, "start", lambda *given: arguments.extend(given))
    return lambda: start_worker(*arguments)


@contextmanager
def opened(services):
    with TestClient(create_app(services)) as http:
        bank = Bank(http, services.clock)
        bank.configure(retain_extraction_mode="chunks")
        yield bank


@pytest.fixture
def held(start, services):
    with opened(services) as bank:
        yield bank


def submit(bank, text=VAN, status=200, **more):
    body = {"items": [{"content": text, "document_id": "doc"}], "async": True} | more
    return bank.post("/memories", status, **body)


def path_of(reply):
    return f"/operations/{reply['operation_id']}"


def wait_until(services, bank, path, **expected):
    assert services.worker.wait(lambda: bank.get(path).items() >= expected.items(), 60)


def test_the_source_is_stored_before_the_work_is_done(held, start):
    path = path_of(submit(held))
    assert (held.get(path)["status"], held.passages("doc"), held.facts()) == ("pending", [VAN], [])
    held.delete(f"{path}/delete", 409)
    held.post(f"{path}/retry", 409)
    start()
    held.settle()
    done = held.get(path)
    assert (done["status"], done["operation_type"], held.facts()) == ("completed", "batch_retain", [VAN])
    assert done["completed_at"] > done["created_at"]
    held.delete(path, 409)
    assert held.delete(f"{path}/delete")["success"]
    assert held.get(path).items() >= {"status": "not_found", "error_message": None}.items()


def test_a_cancelled_operation_can_be_retried(held, start):
    path = path_of(submit(held))
    held.delete(path)
    start()
    held.say("The shed is red.")
    assert (held.get(path)["status"], held.facts()) == ("cancelled", ["The shed is red."])
    held.post(f"{path}/retry")
    held.settle()
    assert VAN in held.facts()


@pytest.mark.parametrize("mode", ["replace", "append"])
@pytest.mark.parametrize("deleted", [False, True])
def test_what_a_cancelled_operation_left_is_read_when_it_is_sent_again(held, start, mode, deleted):
    items = [{"content": VAN, "document_id": "doc", "timestamp": "2026-06-01", "update_mode": mode}]
    path = path_of(submit(held, items=items))
    held.delete(path)
    if deleted:
        held.delete(f"{path}/delete")
    start()
    held.post("/memories", items=items)
    assert held.facts() == held.passages("doc") == [VAN]


def test_a_repeated_operation_id_does_nothing(chunks, http, clock):
    name = str(uuid4())
    first = submit(chunks, operation_id=name)
    again = submit(chunks, items=[{"content": "Other"}, {"content": "Words"}], operation_id=name.upper())
    assert first == again
    assert (first["operation_id"], first["usage"]) == (name, None)
    chunks.settle()
    assert chunks.facts() == [VAN]
    other = Bank(http, clock, "other")
    submit(other, status=409, operation_id=name)
    other.get("", 404)
    assert other.get(f"/operations/{name}")["status"] == "not_found"
    other.delete(f"/operations/{name}", 404)
    submit(chunks, status=422, operation_id="first")
    chunks.post("/memories", items=[{"content": "Sync ignores it."}], operation_id=name)
    assert len(chunks.facts()) == 2


def test_the_list(held):
    names = [submit(held, f"Note {number}")["operation_id"] for number in range(3)]
    held.delete(f"/operations/{names[0]}")

    def listed(**options):
        page = held.http.get("/v1/default/banks/home/operations", params=options).json()
        return [row["id"] for row in page["operations"]]

    assert listed() == listed(type="retain", exclude_parents=True) == names[::-1]
    assert listed(status="cancelled") == listed(limit=1, offset=2) == names[:1]
    assert listed(status="odd") == listed(type="consolidation") == []
    held.get("/operations", 422, limit=101)
    held.get("/operations/17", 400)


def test_a_failing_job_is_retried_and_never_quotes_its_text(services, clock, monkeypatch, caplog):
    faults = [ValueError(VAN)] * 4

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return process(*arguments)

    monkeypatch.setattr(runtime, "process", flaky)
    with opened(services) as bank:
        path = path_of(submit(bank))
        for count in (1, 2, 3):
            wait_until(services, bank, path, status="pending", retry_count=count)
            assert bank.get(path)["next_retry_at"] > clock().isoformat()
            clock.advance(minutes=2)
            services.worker.wake()
        wait_until(services, bank, path, status="failed", error_message="ValueError")
        assert "ValueError" in caplog.text
        assert VAN not in caplog.text
        bank.post(f"{path}/retry")
        wait_until(services, bank, path, status="completed", retry_count=0)
        assert bank.facts() == [VAN]
