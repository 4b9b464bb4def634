"""Keys. The routes come from the application's own table, so that a new one is tested unasked."""

import re
from uuid import uuid4

import pytest
from fastapi.routing import APIRoute, iter_route_contexts
from fastapi.testclient import TestClient

from memsift.curate import keys
from memsift.server.api import access
from memsift.server.api.app import create_app
from memsift.services import Services
from tests.support import Bank

BANKS = "/v1/default/banks"
PUBLIC = {"/version", "/health", "/health/ready", "/health/live"}
PUBLIC |= {"/sign-in", "/sign-out", "/preferences", "/static/{name}"}
OF_NO_BANK = {"/openapi.json", "/v1/default/status", "/v1/bank-template-schema", BANKS, "/mcp", "/mcp/"}
QUESTIONS = ("recall", "search", "reflect", "briefing", "check-notes", "doctor", "verify", "export")
QUESTIONS += ("explain", "preview", "dry-run-extract", "dry-run-refresh")


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)


@pytest.fixture
def holder(http, services):
    """Makes a key, and returns the headers that carry it."""
    http.headers["Authorization"] = f"Bearer {keys.OWN_KEY}"

    def make(level, *banks, name=None):
        _, secret = keys.create(services, name or uuid4().hex, level, banks or None)
        return {"Authorization": f"Bearer {secret}"}

    return make


def requests(http, pages=False, **named):
    """A method, the declared path and a real one, for every route. The console's pages have tests of their own too."""
    named = {"bank_id": "home", "chunk_id": "home_van_0"} | named
    found = [
        (method, route.path, re.sub(r"{(\w+).*?}", lambda slot: named.get(slot[1], str(uuid4())), route.path))
        for route in iter_route_contexts(http.app.routes)
        for method in route.methods or ["GET"]
        if pages or isinstance(route.original_route, APIRoute)
    ]
    assert len(found) >= 90
    return [each for each in found if each[1] not in PUBLIC]


def let_in(http, tried, headers, refusal):
    def status(method, path):
        reply = http.request(method, path, headers=headers, follow_redirects=False)
        return 401 if reply.headers.get("location", "").startswith("/sign-in") else reply.status_code

    return {(method, route) for method, route, path in tried if status(method, path) != refusal}


def test_every_route_refuses_a_key_that_is_missing_wrong_or_revoked(http, bank, services, holder):
    revoked = holder("admin", name="gone")
    keys.revoke(services, "gone")
    del http.headers["Authorization"]
    for headers in ({}, {"Authorization": "Bearer wrong"}, revoked):
        assert let_in(http, requests(http, pages=True), headers, 401) == set()
    assert {http.get(path).status_code for path in ("/version", "/health", "/health/ready", "/health/live")} == {200}


def test_every_route_refuses_a_key_for_another_bank(http, chunks, holder):
    chunks.say("The van is blue.", document_id="van")
    export = chunks.post("/transfer/export", 202)["download_url"].partition("/download/")[2]
    passed = let_in(http, requests(http, key=export), holder("admin", "work"), 403)
    assert {route for _, route in passed} == OF_NO_BANK

    own = holder("read", "home")
    assert http.get(f"/v1/default/files/download/{export}", headers=own).status_code == 200
    assert http.get("/v1/default/chunks/home_van_0", headers=own).json()["chunk_text"] == "The van is blue."


def test_a_read_key_only_asks_and_a_write_key_destroys_no_bank(http, bank, holder):
    tried = [each for each in requests(http) if not each[1].startswith("/mcp")]
    passed = let_in(http, tried, holder("read"), 403)
    assert {
        route for method, route in passed if method not in ("GET", "HEAD") and not route.endswith(QUESTIONS)
    } == set()
    assert {route for _, route in passed if "webhooks" in route or "backups" in route} == set()

    passed = {
        f"{method} {route.removeprefix(BANKS + '/{bank_id}')}"
        for method, route in let_in(http, tried, holder("write"), 403)
    }
    assert passed >= {"PUT ", "POST /memories", "PATCH /memories/{memory_id}", "DELETE /documents/{document_id:path}"}
    assert not passed & {"DELETE ", "DELETE /memories", "DELETE /memories/{memory_id}", "POST /erase", "PATCH /config"}
    assert not passed & {"POST /clone", "POST /transfer/import", "POST /v1/default/backups/restore"}


def test_only_a_key_for_all_banks_deletes_the_backups_with_an_erasure(http, chunks, holder):
    chunks.say("The van is blue.")
    backup = http.post("/v1/default/backups").json()["path"]

    def erase(headers):
        return http.post(f"{BANKS}/home/erase", headers=headers, json={"text": "blue", "purge_backups": True})

    assert erase(holder("admin", "home")).status_code == 403
    assert chunks.facts() == ["The van is blue."]
    assert backup in erase(holder("admin")).json()["purged"]


def test_every_exception_to_the_usual_levels_names_a_route(http):
    routes = {f"{method} {route.replace(BANKS + '/{bank_id}', '~')}" for method, route, _ in requests(http)}
    assert access._EXCEPTIONS.keys() - routes == set()


def test_a_second_bank_needs_leave_too(http, chunks, holder):
    chunks.say("The van is blue.")
    archive = http.get(chunks.post("/transfer/export", 202)["download_url"]).content
    headers = holder("admin", "work", "copy", "other")

    def status(path):
        return http.post(f"{BANKS}/work/{path}", headers=headers, files={"file": archive}).status_code

    assert http.put(f"{BANKS}/work", json={}, headers=headers).status_code == 200
    for query in ("", "target_bank_id=", "target_bank_id=new", "target_bank_id=copy&target_bank_id=new"):
        assert (status(f"clone?{query}"), status(f"transfer/import?{query}")) == (403 if query else 422, 403)
    assert status("transfer/import?mode=merge&mode=restore") == 403
    assert status("clone?target_bank_id=copy") == status("transfer/import?target_bank_id=other") == 202
    assert status("transfer/import?mode=merge") == 202
    assert {bank["bank_id"] for bank in http.get(BANKS).json()["banks"]} == {"home", "work", "copy", "other"}


def test_a_limited_key_lists_only_its_banks(http, bank, clock, holder):
    Bank(http, clock, "work").create()
    listed = http.get(BANKS, headers=holder("read", "work", "unmade")).json()
    assert ([each["bank_id"] for each in listed["banks"]], listed["total"]) == (["work"], 1)


def test_an_mcp_tool_has_the_reach_of_its_key_however_the_bank_is_named(http, chunks, clock, holder):
    chunks.say("The van is blue.")
    Bank(http, clock, "work").create()
    headers = holder("read", "work", name="agent")

    def said(tool, path="/mcp", more=(), **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return http.post(path, json=call, headers=headers | dict(more)).text

    refusal = "lacks read access to the bank 'home'"
    assert refusal in said("recall", query="van", bank_id="home")
    assert refusal in said("recall", more={"X-Bank-Id": "home"}, query="van")
    assert refusal in said("recall", "/mcp/home/", query="van")
    assert "serves only" in said("recall", "/mcp/work/", query="van", bank_id="home")
    assert "hold a slash" in said("recall", query="van", bank_id="work/../home")
    assert "not found" in said("get_document", "/mcp/work/", document_id="../../home/memories/list")
    assert "lacks write access" in said("remember", "/mcp/work/", text="The van is red.")
    assert ("work" in said("list_banks"), "home" in said("list_banks")) == (True, False)


def test_the_audit_trail_names_the_key(http, chunks, holder):
    headers = holder("write", "home", name="laptop") | {"X-Memsift-Actor": "hermes"}
    assert http.post(f"{BANKS}/home/memories", json={"items": [{"content": "A van."}]}, headers=headers).is_success
    assert chunks.get("/audit-logs")["items"][0]["metadata"]["actor"] == "hermes (key laptop)"


def test_another_server_goes_by_a_change_once_it_has_returned(http, services, monkeypatch):
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0.2)
    elsewhere = Services(services.settings, models=services.models)
    assert http.get(BANKS).status_code == 200
    headers = {"Authorization": keys.create(elsewhere, "new", "read")[1]}
    assert (http.get(BANKS).status_code, http.get(BANKS, headers=headers).status_code) == (401, 200)
    keys.revoke(elsewhere, "new")
    assert (http.get(BANKS).status_code, http.get(BANKS, headers=headers).status_code) == (401, 401)
    elsewhere.store.close()


def server_with(services, api_key):
    settings = type(services.settings)(**services.settings.model_dump() | {"api_key": api_key})
    return TestClient(create_app(Services(settings, models=services.models)))


def test_how_the_key_in_the_settings_may_be_sent(services):
    with server_with(services, "open-sesame") as http:
        for header, status in {
            "Bearer open-sesame": 200,
            "bEARER open-sesame": 200,
            "open-sesame": 200,
            "Bearer open-sesam": 401,
            "Bearer ": 401,
            "Bearer 钥匙": 401,
        }.items():
            assert http.get("/v1/default/backups", headers={"Authorization": header.encode()}).status_code == status


def test_a_limited_key_in_the_settings_stays_limited(services, clock):
    _, secret = keys.create(services, "agent", "write", ["home"])
    with server_with(services, secret) as http:
        http.headers["Authorization"] = secret
        Bank(http, clock).create()
        assert (
            Bank(http, clock, "work").get("", 403)["detail"] == "the key 'agent' lacks read access to the bank 'work'"
        )
        keys.revoke(services, "agent")
        Bank(http, clock).get("", 401)
