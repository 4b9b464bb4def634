"""Who may do what in the console. The routes come from its own table."""

from uuid import uuid4

import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr

from memsift.curate import keys
from memsift.server.console.routing import ROUTES

OPEN = {"/sign-in", "/sign-out", "/preferences", "/static/{name}"}
GUARDED = [route for route in ROUTES if route.path not in OPEN]
BANK = "/banks/{bank_id}"
assert len(GUARDED) > 35


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0)


@pytest.fixture
def visitor(http, bank):
    return TestClient(http.app, follow_redirects=False)


@pytest.fixture
def sign_in(visitor, services):
    def with_new_key(level, *banks):
        _, secret = keys.create(services, level, level, banks or None)
        assert visitor.post("/sign-in", data={"key": secret}).status_code == 303
        return secret

    return with_new_key


def replies(visitor, **options):
    slots = {"bank_id": "home", "memory_id": uuid4(), "entity_id": uuid4()}
    return {(r.method, r.path): visitor.request(r.method, r.path.format(**slots), **options) for r in GUARDED}


def refused(visitor):
    return {route for route, reply in replies(visitor).items() if reply.status_code == 403}


def is_signed_out(visitor):
    return all(
        reply.headers.get("location", "").startswith("/sign-in") if method == "GET" else reply.status_code == 401
        for (method, _), reply in replies(visitor).items()
    )


def test_the_servers_key_calls_for_a_sign_in_until_it_is_changed(visitor, services):
    assert not is_signed_out(visitor)
    services.settings = services.settings.model_copy(update={"api_key": SecretStr("鑰匙 one")})
    assert is_signed_out(visitor)
    assert visitor.post("/sign-in", data={"key": "wrong"}).status_code == 401
    assert is_signed_out(visitor)

    visitor.post("/sign-in", data={"key": "鑰匙 one"})
    assert visitor.get("/banks/home").status_code == 200
    services.settings = services.settings.model_copy(update={"api_key": SecretStr("two")})
    assert is_signed_out(visitor)


@pytest.mark.parametrize("ending", ["revoked", "signed out", "expired"])
def test_a_session_ends(visitor, sign_in, services, clock, ending):
    secret = sign_in("admin")
    stolen = dict(visitor.cookies)
    assert secret not in str(stolen)
    assert visitor.get("/banks/home").status_code == 200
    if ending == "revoked":
        keys.revoke(services, "admin")
    elif ending == "signed out":
        visitor.post("/sign-out")
    else:
        clock.advance(days=15)
    visitor.cookies = stolen
    assert is_signed_out(visitor)


def test_a_session_does_not_open_the_api(visitor, sign_in):
    sign_in("admin")
    assert visitor.get("/v1/default/banks").status_code == 401


def test_a_key_for_another_bank_sees_nothing_of_this_one(visitor, sign_in):
    sign_in("admin", "work")
    assert {(route.method, route.path) for route in GUARDED} - refused(visitor) == {("GET", "/"), ("GET", "/banks")}
    assert "home" not in visitor.get("/banks").text
    assert visitor.get("/").headers["location"] == "/banks"


def test_a_read_key_changes_nothing_and_is_offered_no_change(visitor, sign_in, chunks):
    chunks.say("The van is blue.")
    memory = chunks.fact("van")["id"]
    sign_in("read")
    allowed = {route.path for route in GUARDED if route.method == "POST"} - {path for _, path in refused(visitor)}
    assert allowed == {f"{BANK}/verify", f"{BANK}/settings/try"}
    for path in ("", "/memories", f"/memories/{memory}", "/review", "/clean", "/history"):
        shown = visitor.get(f"/banks/home{path}")
        assert shown.status_code == 200
        assert "<button" not in shown.text.partition("<main")[2].partition("</main>")[0].rpartition("</details>")[2]


def test_a_write_key_cannot_erase_configure_or_reach_the_backups(visitor, sign_in):
    sign_in("write")
    assert {path for _, path in refused(visitor)} == {
        *(f"{BANK}/erase", f"{BANK}/erase/preview", f"{BANK}/settings"),
        *("/backups", "/backups/delete", "/backups/restore", "/backups/start-afresh"),
    }


def test_one_banks_admin_cannot_delete_everyones_backups(visitor, sign_in, services, clock):
    services.backups.create("manual", clock())
    sign_in("admin", "home")
    form = {"text": "anything", "confirmed": "yes", "purge_backups": "yes"}
    assert visitor.post("/banks/home/erase", data=form).status_code == 403
    assert len(services.backups.all()) == 1


def test_a_change_is_signed_with_the_keys_name(visitor, sign_in, chunks):
    chunks.say("The van is blue.")
    memory = chunks.fact("van")["id"]
    sign_in("write")
    visitor.post(f"/banks/home/memories/{memory}/move", data={"verb": "pin"})
    assert "console (key write)" in visitor.get("/banks/home/history").text


@pytest.mark.parametrize("headers", [{"Sec-Fetch-Site": "cross-site"}, {"Origin": "http://other.test"}])
def test_another_site_cannot_send_any_form(visitor, headers):
    sent = replies(visitor, headers=headers)
    assert {reply.status_code for (method, _), reply in sent.items() if method == "POST"} == {403}
    assert visitor.post("/sign-in", headers=headers).status_code == 403


def test_a_rebound_name_reaches_no_page(visitor):
    assert all(reply.is_client_error for reply in replies(visitor, headers={"Host": "rebound.test"}).values())


def test_every_reply_has_the_policy_and_is_not_cached(visitor):
    for reply in replies(visitor).values():
        assert reply.status_code < 500
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert reply.headers["cache-control"] == "no-store"


@pytest.mark.parametrize("target", ["//other.test", "/\\other.test", "https://other.test", "/\t/other.test"])
def test_a_form_never_leads_to_another_site(visitor, target):
    assert visitor.post("/preferences", data={"theme": "dark", "next": target}).headers["location"] == "/"
