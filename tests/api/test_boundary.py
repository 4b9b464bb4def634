"""The limits, and input that is malformed or hostile."""

import json
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as trying
from hypothesis import strategies as st

from memsift.retain import intake, item
from memsift.server.api.boundary import DEEPEST_JSON, LARGEST_BODY

HOME = "/v1/default/banks/home"
JSON = {"content-type": "application/json"}


def send(http, method, path, body):
    """`json.dumps` writes lone surrogates and NaN, which the client's own encoder refuses."""
    return http.request(method, HOME + path, content=json.dumps(body), headers=JSON)


def test_unknown_parameters_are_ignored_and_named(http, bank):
    body = {"items": [{"content": "A van.", "nested": 1}], "async": True, "colour": 1, "a\r\nb": 1}
    reply = http.post(f"{HOME}/memories?limit=3", json=body)
    assert (reply.status_code, reply.headers["X-Ignored-Params"]) == (200, "a%0D%0Ab, colour, limit")
    assert "X-Ignored-Params" not in http.get(f"{HOME}/memories/list?limit=3&start_date=2026-01-01&q=x").headers


def test_bodies_that_are_not_json(http):
    for body, status in [(b'{"items": [', 422), (b"", 422), (b"[]", 422), (b'{"a": "\xff"}', 400), (b"9" * 5000, 400)]:
        reply = http.post(f"{HOME}/memories", content=body, headers=JSON)
        assert reply.status_code == status
        assert reply.json()["detail"]
    assert http.post(f"{HOME}/memories", content=b'\xef\xbb\xbf{"items": []}', headers=JSON).status_code == 200


def test_limits(http, chunks, monkeypatch):
    for depth in (DEEPEST_JSON + 1, 200_000):
        reply = http.post(f"{HOME}/memories", content="[" * depth + "]" * depth, headers=JSON)
        assert (reply.status_code, "nested" in reply.text) == (413, True)
    undeclared = (b" " * 2**20 for _ in range(1 + LARGEST_BODY // 2**20))
    assert http.post(f"{HOME}/memories", content=undeclared, headers=JSON).status_code == 413
    declared = JSON | {"content-length": str(LARGEST_BODY + 1)}
    assert "64 MB" in http.post(f"{HOME}/memories", content=b"{}", headers=declared).text
    assert chunks.post("/memories", 422, items=[{"content": "x"}] * 10_001)["detail"][0]["loc"] == ["body", "items"]
    monkeypatch.setattr(intake, "MOST_PASSAGES", 2)
    assert "items" in chunks.post("/memories", 413, items=[{"content": "x"}] * 3)["detail"]
    assert "items" in chunks.post("/memories", 413, items=[{"content": "User: a\nAI: b\nUser: c"}])["detail"]
    assert "items" in chunks.post("/memories", 413, items=[{"content": "word " * 2000}])["detail"]
    chunks.get("/memories/list", 422, offset=2**63)
    assert chunks.get("/documents")["total"] == 0


EXCHANGE = [{"role": "user", "content": "Tea?"}, {"role": "assistant", "content": "Yes."}]


@pytest.mark.parametrize(
    ("exchange", "times", "items"),
    [
        (f"{json.dumps(EXCHANGE)}\n", 260_000, 1),
        (json.dumps(EXCHANGE * 26), 1, 10_000),
        ("User: Tea?\nAssistant: Yes.\n", 260_000, 1),
        ("[2026-03-02 09:00] 用户：茶？\r\n**助手**：好。\r\n", 260_000, 1),
    ],
    ids=["json", "items", "labels", "stamped"],
)
def test_too_many_turns_are_refused_before_any_is_parsed(bank, exchange, times, items):
    with patch.object(item, "read_turns", side_effect=AssertionError("it was parsed")):
        reply = bank.post("/memories", 413, items=[{"content": exchange * times}] * items)
    assert "500000 turns" in reply["detail"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(EXCHANGE),
        json.dumps([{"role": "tool", "content": json.dumps(EXCHANGE * 5) + "\nUser: a\nAI: b" * 5}]),
        json.dumps([{"name": "Mei", "role": "potter"}] * 5),
        "user: root\n" * 5,
    ],
    ids=["at the limit", "quoted", "records", "fields"],
)
def test_what_only_looks_like_more_turns_is_not_counted(chunks, monkeypatch, content):
    monkeypatch.setattr(intake, "MOST_PASSAGES", 2)
    assert chunks.post("/memories", items=[{"content": content}])["items_count"] == 1


def test_nul_and_lone_surrogates_are_cleaned_in_every_field(http, chunks):
    odd, cleaned = "va\x00n\ud83d", "van\ufffd"
    turns = json.dumps([{"role": "user", "name": odd, "content": f"A {odd} 🚐", odd: odd}])
    fields = {"context": odd, "metadata": {odd: odd}, "tags": [odd], "entities": [{"text": odd}], "document_id": odd}
    items = [{"content": odd} | fields, {"content": turns} | fields, {"content": "x", "tags": json.dumps([odd])}]
    assert send(http, "POST", "/memories", {"items": items, "async": True}).status_code == 200
    chunks.settle()
    plain, spoken, tagged = chunks.memories()
    assert (plain["text"], plain["context"], plain["document_id"], plain["entities"]) == (cleaned,) * 4
    assert (plain["metadata"], plain["tags"], tagged["tags"]) == ({cleaned: cleaned}, [cleaned], [cleaned])
    assert (spoken["text"], spoken["speaker"]) == (f"A {cleaned} 🚐", cleaned)
    assert chunks.get(f"/documents/{cleaned}")["memory_unit_count"] == 2
    assert send(http, "POST", "/memories/recall", {"query": odd, "tags": [odd]}).json()["results"]
    assert send(http, "PUT", "", {"name": odd}).json()["name"] == cleaned


def test_odd_content_is_stored(bank):
    deep = '[{"role": "user", "content": ' + '{"a": ' * 900 + "1" + "}" * 900 + "}]"
    stamped = json.dumps(
        [{"role": "user", "content": "Hello", "timestamp": stamp} for stamp in (1e308, -1, "0001-01-01")]
    )
    for number, content in enumerate(["[" * 3000 + "]" * 3000, deep, stamped, "[]", "{}", "[1e999]", "\u200b", "。"]):
        for _ in range(2):
            bank.say(content, document_id=str(number), update_mode="append")
        assert bank.get(f"/documents/{number}")["original_text"]


ODD = [
    None,
    True,
    0,
    -1,
    2**63,
    10**400,
    1e308,
    float("nan"),
    float("inf"),
    "",
    " ",
    "\x00",
    "\ud800",
    "x" * 600,
    "van",
]
ODD += ["0001-01-01T00:00:00+23:59", "0002-01-01", "8999-12-31", "[", '["\\ud800"]', "[[1]]", "世", "exact", "append"]
VALUES = st.recursive(
    st.sampled_from(ODD),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["tags", "not", "or", "text", "start", "end", "chunks", "max_tokens", "final", "user_id"]),
            inner,
            max_size=2,
        )
    ),
    max_leaves=3,
)
GOOD = {"query": "van last week", "items": [], "content": "The van left yesterday."}
CORE = {"Memory", "Documents", "Operations", "Banks", "Observations"}


@pytest.mark.slow
def test_no_input_gives_a_server_error(http, bank):
    """One odd value at a time, in any parameter or field that the schema names, or as any bank setting."""
    schema = http.get("/openapi.json").json()
    models = schema["components"]["schemas"]
    places = [("PATCH", "/config", "body", name, {}) for name in bank.get("/config")["config"]]
    places += [("POST", "/memories", "item", name, {}) for name in models["MemoryItem"]["properties"]]
    bank.say("The van is blue.", document_id="van")
    ids = {"bank_id": "home", "document_id": "van", "memory_id": bank.fact("van")["id"]}
    ids |= {"operation_id": ids["memory_id"], "chunk_id": "home_van_0"}
    for path, methods in schema["paths"].items():
        for method, route in methods.items():
            if path.startswith("/v1/default/banks/") and CORE.intersection(route["tags"]) and "clone" not in path:
                path_in_bank = path.format(**ids).removeprefix(HOME)
                names = [each["name"] for each in route["parameters"] if each["in"] == "query"]
                places += [(method, path_in_bank, "query", name, {}) for name in names]
                body = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
                fields = models.get(body.get("$ref", "").rpartition("/")[2], {}).get("properties", {})
                good = {name: GOOD[name] for name in fields if name in GOOD}
                places += [(method, path_in_bank, "body", name, good) for name in fields]

    @trying(max_examples=200, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(places), VALUES)
    def check(place, value):
        method, path, where, name, good = place
        if where == "query":
            reply = http.request(method, HOME + path, params={name: str(value).encode(errors="replace").decode()})
        else:
            body = {"items": [{"content": GOOD["content"], name: value}]} if where == "item" else good | {name: value}
            reply = send(http, method, path, body)
        assert reply.status_code < 500, reply.text

    check()
    assert bank.get("/stats")["failed_operations"] == 0
