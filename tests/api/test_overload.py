"""More requests than the server may hold."""

import http.client
from contextlib import closing

import httpx2
import pytest

BANKS = "/v1/default/banks"


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"most_requests": 1})


def hold_a_place(url):
    """The server asks for the body only once the request is in hand."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    headers = {"Content-Type": "application/json", "Content-Length": "2", "Expect": "100-continue"}
    connection.request("PUT", f"{BANKS}/home", headers=headers)
    assert b" 100 " in connection.sock.recv(100)
    return closing(connection)


def test_the_rest_are_turned_away_until_there_is_room(url):
    with httpx2.Client(base_url=url, trust_env=False) as api:
        with hold_a_place(url) as held:
            refused = api.get(BANKS)
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            assert api.get("/health").status_code == 200
            held.send(b"{}")
            assert held.getresponse().status == 200
        assert api.get(BANKS).status_code == 200


def test_a_client_that_gives_up_frees_its_place(url):
    with httpx2.Client(base_url=url, trust_env=False) as api:
        with hold_a_place(url):
            pass
        assert any(api.get(BANKS).status_code == 200 for _ in range(100))


def test_an_mcp_call_takes_one_place(url):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_banks"}}
    assert not httpx2.post(f"{url}/mcp", json=call, trust_env=False).json()["result"]["isError"]
