"""Every receiver here is the test's own, on loopback."""

import hashlib
import hmac
import json
import ssl
import subprocess
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from memsift.services import Services
from memsift.webhooks import sending
from memsift.webhooks.delivery import deliver_due
from tests.curate.support import note_a_solved_problem


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.requests, self.statuses, self.answering = [], deque(), threading.Event()
        self.answering.set()

    @property
    def events(self):
        return [json.loads(request.body) for request in self.requests]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(
            SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        )
        self.server.answering.wait()
        self.send_response(self.server.statuses.popleft() if self.server.statuses else 204)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def receivers():
    started = []

    def start(tls=None):
        started.append(server := Receiver())
        server.handle_error = lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in started:
        server.answering.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def receiver(receivers):
    return receivers()


@pytest.fixture
def allowed():
    return ["127.0.0.1"]


@pytest.fixture
def settings(settings, allowed):
    return settings.model_copy(update={"webhook_allowed_hosts": allowed})


@pytest.fixture
def register(bank, services):
    class Hook:
        def __init__(self, url, event="retain.completed", **more):
            self.path = f"/webhooks/{bank.post('/webhooks', 201, url=url, event_types=[event], **more)['id']}"

        def deliveries(self):
            return bank.get(f"{self.path}/deliveries", limit=200)["items"]

        def tried(self, times=1):
            """The newest delivery, once each has been attempted so many times."""
            deadline = time.monotonic() + 30
            while not (found := self.deliveries()) or any(each["attempts"] < times for each in found):
                assert time.monotonic() < deadline, found
                deliver_due(services)
                time.sleep(0.01)
            return found[0]

    return Hook


def test_a_retain_is_announced_with_the_signatures_of_hindsight(chunks, register, receiver, clock):
    config = {"headers": {"X-Team": "bees", "x-hindsight-event": "forged"}, "params": {"b": "2 &"}}
    hook = register(f"{receiver.url}?a=1", secret="s3cret", http_config=config)
    chunks.say("Mira keeps bees in Porto.", document_id="diary", tags=["user:mira"])
    delivery, [request], [event] = hook.tried(), receiver.requests, receiver.events

    assert (delivery["status"], delivery["last_response_status"]) == ("completed", 204)
    assert (event["event"], event["bank_id"], event["status"]) == ("retain.completed", "home", "completed")
    assert event["data"] == {"document_id": "diary", "tags": ["user:mira"], "memory_unit_count": 1}
    assert (request.path, request.headers["X-Team"]) == ("/hook?a=1&b=2+%26", "bees")
    assert request.headers.get_all("X-Hindsight-Event") == ["retain.completed"]
    assert request.headers["X-Hindsight-Event-Id"] == event["event_id"] == delivery["event_id"]
    assert request.headers["X-Hindsight-Delivery-Id"] == delivery["id"]

    def mac(signed):
        return hmac.new(b"s3cret", signed, hashlib.sha256).hexdigest()

    assert request.headers["X-Hindsight-Signature"] == f"sha256={mac(request.body)}"
    assert request.headers["X-Hub-Signature-256"] == f"sha256={mac(request.body)}"
    timed = dict(part.split("=") for part in request.headers["X-Hindsight-Signature-V2"].split(","))
    assert timed["v1"] == mac(f"{timed['t']}.".encode() + request.body)
    assert abs(int(timed["t"]) - clock().timestamp()) < 10


def test_a_failed_delivery_is_tried_six_times_with_growing_waits(chunks, register, receiver, clock):
    hook = register(receiver.url)
    receiver.statuses.extend([500] * 6)
    chunks.say("one")
    for attempts, seconds in enumerate((5, 300, 1800, 7200, 18_000), 1):
        waiting = hook.tried(attempts)
        wait = datetime.fromisoformat(waiting["next_retry_at"]) - datetime.fromisoformat(waiting["last_attempt_at"])
        assert (waiting["status"], wait.total_seconds()) == ("pending", seconds)
        clock.advance(seconds=seconds)
    assert (hook.tried(6)["status"], hook.tried(6)["next_retry_at"]) == ("failed", None)
    assert list(Counter(request.body for request in receiver.requests).values()) == [6]
    assert "X-Hindsight-Signature" not in receiver.requests[0].headers


def test_a_redirect_is_not_followed(chunks, register, receiver):
    hook = register(receiver.url, http_config={"method": "get"})
    receiver.statuses.append(307)
    chunks.say("one")
    assert "redirects are not followed" in hook.tried()["last_error"]
    assert [(request.method, request.path, request.body) for request in receiver.requests] == [("GET", "/hook", b"")]


@pytest.mark.parametrize("allowed", [[]])
def test_a_private_target_is_refused_by_address_and_after_its_name_is_resolved(chunks, register, receiver):
    assert "WEBHOOK_ALLOWED_HOSTS" in chunks.post("/webhooks", 400, url=receiver.url)["detail"]
    hook = register(receiver.url.replace("127.0.0.1", "localhost"))
    chunks.patch(hook.path, 400, url=receiver.url)
    chunks.say("one")
    delivery = hook.tried()
    assert (delivery["status"], delivery["attempts"], receiver.requests) == ("failed", 1, [])
    assert "not a public address" in delivery["last_error"]


def test_tls_checks_the_name_though_the_connection_goes_to_an_address(
    chunks, register, receivers, tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    served = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    served.load_cert_chain(certificate, key)
    monkeypatch.setattr(sending, "_tls", lambda: ssl.create_default_context(cafile=certificate))
    receiver = receivers(served)
    named, other = (register(f"https://a:b@{host}:{receiver.server_port}") for host in ("localhost", "127.0.0.1"))
    chunks.say("one")
    assert named.tried()["status"] == "completed"
    assert "CERTIFICATE_VERIFY_FAILED" in other.tried()["last_error"]
    [request] = receiver.requests
    assert request.headers["Host"] == f"localhost:{receiver.server_port}"
    assert request.headers["Authorization"] == "Basic YTpi"


def test_a_silent_receiver_holds_up_no_other(chunks, register, receivers):
    silent, prompt = receivers(), receivers()
    silent.answering.clear()
    stuck, hasty = register(silent.url), register(silent.url, http_config={"timeout_seconds": 1})
    other = register(prompt.url)
    chunks.say("one")
    assert other.tried()["status"] == "completed"
    assert hasty.tried()["last_error"] == "no reply within 1 seconds"
    assert stuck.deliveries()[0]["status"] == "processing"
    silent.answering.set()
    assert stuck.tried()["event_id"] == other.tried()["event_id"]


def test_several_servers_send_each_delivery_once(chunks, register, receiver, settings, clock, models):
    hook, second = register(receiver.url), Services(settings, clock, models)
    chunks.post("/memories", items=[{"content": f"note {n}", "document_id": str(n)} for n in range(30)])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(deliver_due, [second] * 8))
    hook.tried()
    assert sorted(int(event["data"]["document_id"]) for event in receiver.events) == list(range(30))
    first = chunks.get(f"{hook.path}/deliveries", limit=20)
    rest = chunks.get(f"{hook.path}/deliveries", limit=20, cursor=first["next_cursor"])
    assert (first["items"] + rest["items"], rest["next_cursor"]) == (hook.deliveries(), None)


def test_a_delivery_whose_sender_died_is_sent_when_its_lease_ends(chunks, register, receiver, services, clock):
    hook = register(receiver.url)
    services.webhook_worker.stop()
    chunks.say("one")
    with services.store.write() as tx:
        [key] = tx.deliveries.waiting_webhooks(clock())
        assert tx.deliveries.claim(key, clock(), clock() + timedelta(minutes=1))
        assert tx.deliveries.waiting_webhooks(clock()) == []
    clock.advance(minutes=1)
    assert hook.tried()["status"] == "completed"


def test_observations_are_announced_as_they_come_and_go(bank, register, receiver):
    hook = register(receiver.url, "consolidation.completed")
    note_a_solved_problem(bank)
    bank.delete("/documents/ssh")
    asked = bank.post("/consolidate")["operation_id"]
    bank.settle()
    hook.tried()
    made, *_, dropped, idle = receiver.events
    assert made["data"] == {"observations_created": 1, "observations_updated": 0, "observations_deleted": 0}
    assert dropped["data"]["observations_deleted"] == 1
    assert (idle["operation_id"], set(idle["data"].values())) == (asked, {0})


def test_a_review_item_is_announced_by_its_ids(bank, register, receiver):
    hook = register(receiver.url, "review.created")
    bank.configure(hold_for_approval=True)
    bank.say("Mira keeps bees in Porto.")
    hook.tried()
    [item], [event] = bank.get("/review")["items"], receiver.events
    assert event["data"] == {"review_id": item["id"], "question": "approve", "memory_ids": [bank.fact("bees")["id"]]}


def test_a_check_is_announced_when_it_begins_to_fail(chunks, register, receiver):
    hook = register(receiver.url, "check.failed")
    chunks.say("Mira keeps bees in Porto.", document_id="diary")
    check = chunks.post("/checks", 201, query="Who keeps bees?", text="Porto", expect="always")
    assert hook.deliveries() == []
    chunks.delete("/documents/diary")
    chunks.post("/checks/run")
    chunks.post("/checks/run")
    hook.tried()
    assert [event["data"] for event in receiver.events] == [{"check_id": check["id"], "must": True}]


def test_erasure_reaches_what_a_delivery_holds(chunks, register, receiver, settings):
    hook = register(receiver.url)
    chunks.say("Nothing much happened.", document_id="quillfeather", tags=["quillfeather"])
    hook.tried()
    assert chunks.post("/erase", text="quillfeather")["rows"]["deliveries"] == 1
    assert not any(b"quillfeather" in path.read_bytes() for path in settings.home.iterdir() if path.is_file())


def test_webhooks_are_listed_changed_and_deleted_and_a_clone_has_none(chunks, register, receiver):
    hook = register(receiver.url, secret="s3cret")
    changed = chunks.patch(hook.path, enabled=False, event_types=["retain.completed", "memory_defense.triggered"])
    assert chunks.get("/webhooks")["items"] == [changed]
    assert changed["secret"] is None
    assert changed["warnings"][0].startswith("memory_defense.triggered is stored, but")
    chunks.say("unheard")
    chunks.patch(hook.path, enabled=True, secret=None)
    chunks.say("heard")
    hook.tried()
    assert ["X-Hindsight-Signature" in request.headers for request in receiver.requests] == [False]
    chunks.call("POST", "/clone", status=202, target_bank_id="rehearsal")
    assert chunks.http.get("/v1/default/banks/rehearsal/webhooks").json()["items"] == []
    assert chunks.http.delete(f"/v1/default/banks/rehearsal{hook.path}").status_code == 404
    chunks.patch(hook.path, 422)
    chunks.delete(hook.path)
    chunks.get(f"{hook.path}/deliveries", 404)


def test_what_could_not_be_sent_is_refused_at_once(bank, receiver):
    for url in ("", "hook", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999", "http://[::1", "http://a..b\n"):
        assert "expected an http" in bank.post("/webhooks", 400, url=url)["detail"]
    for config in (
        {"method": "PUT"},
        {"timeout_seconds": 0},
        {"headers": {"X-A": "1\r\nX-B: 2"}},
        {"headers": {"X A": "1"}},
        {"headers": {"Content-Length": "1"}},
    ):
        bank.post("/webhooks", 422, url=receiver.url, http_config=config)
