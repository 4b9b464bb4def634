"""What a web page can make a browser send, beside what real clients and proxies send."""

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from memsift.server.api.app import create_app

BANKS = "/v1/default/banks"


@pytest.fixture
def status(services):
    """Of a request that came in on an address, to a server with these settings. No socket is opened."""

    def ask(headers, method="GET", at="127.0.0.1", **changes):
        services.settings = type(usual)(**usual.model_dump() | changes)
        key = frozenset(map(str, changes.items()))
        apps[key] = apps.get(key) or create_app(services)
        http = TestClient(apps[key], base_url=f"http://{at}:8888")
        return http.request(method, BANKS if method == "GET" else f"{BANKS}/home", headers=headers, json={}).status_code

    usual, apps = services.settings, {}
    return ask


def test_names_for_this_machine_pass_and_no_others(status):
    for host in (
        "localhost:8888",
        "LOCALHOST.",
        "[::1]:8888",
        "192.0.2.7",
        "memsift.localhost",
        "host.docker.internal:1",
    ):
        assert status({"Host": host}) == 200, host
    for host in ("page.example", "localhost.page.example", "127.0.0.1.page.example:8888", "memsift", "nas.local"):
        assert status({"Host": host}) == 421, host
    assert status({"Host": "page.example", "X-Forwarded-Host": "localhost", "Authorization": "Bearer x"}) == 421


def test_private_names_pass_over_a_network(status):
    for host in ("memsift:8888", "my_memsift_1", "nas.local", "memsift.agents.svc", "memsift.agents.svc.cluster.local"):
        assert status({"Host": host}, at="192.0.2.7") == 200, host
    assert status({"Host": "page.example"}, at="192.0.2.7") == 421


def test_names_that_the_operator_allows(status):
    allowed = ["https://Memory.example/", "*.team.example"]
    for host, expected in {
        "memory.example:443": 200,
        "a.team.example": 200,
        "localhost": 200,
        "x.example": 421,
    }.items():
        assert status({"Host": host}, allowed_hosts=allowed) == expected, host


def test_with_a_key_any_name_passes_unless_some_are_listed(status):
    headers = {"Host": "memory.example", "Authorization": "Bearer sesame"}
    assert status(headers, api_key="sesame") == 200
    assert status(headers, api_key="sesame", allowed_hosts=["other.example"]) == 421


def test_a_page_of_another_site_can_only_link_here(status):
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:3000"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Origin": "http://page.example", "Authorization": "Basic eDp5"},
    ):
        assert (status(headers), status(headers, "PUT"), status(headers, allowed_hosts=["*"])) == (403,) * 3, headers
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert (status(link), status(link, "PUT")) == (200, 403)


def test_our_own_pages_pass_also_behind_a_proxy(status):
    for headers in (
        {"Sec-Fetch-Site": "same-origin", "Origin": "https://memory.example"},
        {"Origin": "http://127.0.0.1:8888"},
        {"Origin": "http://memory.example", "X-Forwarded-Host": "memory.example"},
        {"Origin": "app://notes", "Sec-Fetch-Site": "cross-site", "Authorization": "Bearer any"},
    ):
        assert status(headers, "PUT") == 200, headers
    assert status({"Origin": "http://memory.example"}, "PUT", allowed_hosts=["memory.example"]) == 200


def test_every_route_is_covered(http):
    for route in iter_route_contexts(http.app.routes):
        method = min(route.methods or ["GET"])
        assert http.request(method, route.path, headers={"Host": "page.example"}).status_code == 421
        assert http.request(method, route.path, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
