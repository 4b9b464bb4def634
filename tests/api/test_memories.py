"""What retain takes, and what recall and the reads give back."""

import json
from uuid import uuid4

NULL_ITEM = dict.fromkeys(("timestamp", "context", "metadata", "document_id", "entities", "tags", "update_mode"))
NULL_RECALL = dict.fromkeys(("types", "query_timestamp", "tags", "tag_groups", "min_scores", "temporal_window"))


def test_nulls_are_taken_and_spelled_out(chunks):
    reply = chunks.post("/memories", items=[{"content": "the van is blue"} | NULL_ITEM], document_tags=None)
    assert reply.items() >= {"success": True, "bank_id": "home", "items_count": 1, "async": False}.items()
    assert (reply["operation_id"], reply["usage"]["total_tokens"]) == (None, 0)
    nothing = dict.fromkeys(("entities", "chunks", "source_facts"))
    found = chunks.post("/memories/recall", query="van", include=nothing, **NULL_RECALL)
    assert found.items() >= (nothing | {"trace": None}).items()
    [result] = found["results"]
    assert result.items() >= {"context": "", "metadata": {}, "tags": [], "occurred_start": None}.items()
    assert result["scores"].keys() == {"final", "reranker", "semantic", "keyword"}
    for name in ("budget", "max_tokens", "tags_match", "include"):
        assert chunks.post("/memories/recall", 422, query="van", **{name: None})["detail"][0]["loc"] == ["body", name]


def test_timestamps(chunks, clock):
    for stamp, expected in {
        "2026-03-05T08:00:00+08:00": "2026-03-05T00:00:00+00:00",
        "2026-03-05T08:00:00Z": "2026-03-05T08:00:00+00:00",
        "2026-03-05 08:00": "2026-03-05T08:00:00+00:00",
        "2026-03-05": "2026-03-05T00:00:00+00:00",
        "UnSet": None,
    }.items():
        chunks.say("A note", timestamp=stamp, document_id=stamp)
        [row] = chunks.memories(document_id=stamp)
        assert (row["mentioned_at"], row["date"]) == (expected, expected or "")
    chunks.say("Just now", timestamp="")
    assert chunks.fact("Just now")["mentioned_at"].startswith(f"{clock():%Y-%m-%dT%H}")


def test_tags_entities_and_blocks(chunks):
    blocks = [{"type": "text", "text": "the van "}, {"type": "text", "text": "is blue"}]
    items = [
        {"content": blocks, "tags": "one", "entities": [{"text": "Fleet"}, {"text": "Depot", "type": "PLACE"}]},
        {"content": "the shed is red", "tags": json.dumps(["two", "all"]), "strategy": "unknown"},
    ]
    chunks.post("/memories", items=items, document_tags=["all"])
    van, shed = chunks.memories()
    assert (van["text"], van["fact_type"], van["entities"]) == ("the van is blue", "world", "Fleet, Depot")
    assert (van["tags"], shed["tags"]) == (["one", "all"], ["two", "all"])
    one = chunks.get(f"/memories/{van['id'].upper()}")
    assert (one["type"], one["entities"]) == ("world", ["Fleet", "Depot"])
    chunks.get(f"/memories/{uuid4()}", 404)
    chunks.get("/memories/17", 400)


def test_a_strategy_changes_one_item(bank):
    bank.configure(retain_strategies={"raw": {"retain_extraction_mode": "chunks"}})
    bank.say("I live in Porto. My sister is a vet.", strategy="raw")
    assert bank.facts() == ["I live in Porto. My sister is a vet."]


def test_one_bad_item_is_named_and_none_is_stored(chunks):
    for name, value in [
        ("content", " \n\x00"),
        ("content", 7),
        ("content", [{"type": "audio", "source": {}}]),
        ("timestamp", "yesterday"),
        ("timestamp", 1_700_000_000),
        ("timestamp", "9999-12-31T23:59:59-10:00"),
        ("metadata", {"count": 3}),
        ("metadata", {"long": "x" * 40_000}),
        ("tags", ["x"] * 201),
        ("context", "x" * 10_001),
        ("document_id", "x" * 1025),
        ("document_id", "two\nlines"),
        ("update_mode", "merge"),
    ]:
        [problem] = chunks.post("/memories", 422, items=[{"content": "Good"}, {"content": "Bad", name: value}])[
            "detail"
        ]
        assert problem["loc"][:4] == ["body", "items", 1, name]
        assert problem.keys() == {"type", "loc", "msg", "input"}
    items = [{"content": "Good"}, {"content": "Bad", "update_mode": "append"}]
    assert "document_id" in chunks.post("/memories", 400, items=items, **{"async": True})["detail"]
    assert chunks.get("/documents")["total"] == 0


def test_recall_takes_types_and_a_token_budget(chunks):
    texts = ["The van is blue.", "The van is parked behind the bakery on the corner, next to the old pump."]
    for text in texts:
        chunks.say(text)
    for types in (None, [], ["world"], ["observation"], ["world", "opinion"]):
        assert sorted(chunks.recall("van", types=types)) == texts
    assert chunks.recall("van", types=["opinion"]) == chunks.recall("van", types=["experience"]) == []
    assert chunks.recall("van parked behind the bakery", max_tokens=6) == texts[:1]
    assert chunks.recall("van parked behind the bakery", max_tokens=1) == texts[1:]
    assert chunks.recall("van", min_scores={"final": 99}) == []
    assert len(chunks.recall("van " * 5000, max_tokens=10**30)) == 2


def test_recall_includes_sources_and_explains_itself(chunks):
    chunks.say("Mira keeps bees in Porto.", document_id="bees_1")
    found = chunks.post("/memories/recall", query="bees", include={"chunks": {}}, trace=True)
    [result] = found["results"]
    assert (result["document_id"], result["chunk_id"]) == ("bees_1", "home_bees~5F1_0")
    assert found["chunks"][result["chunk_id"]].items() >= {"text": result["text"], "truncated": False}.items()
    assert abs(sum(result["scores"]["parts"].values()) - result["scores"]["final"]) < 0.01
    assert "bee" in found["trace"]["terms"]
    cut = chunks.post("/memories/recall", query="bees", max_tokens=0, include={"chunks": {"max_tokens": 3}})
    assert cut["results"] == []
    assert [(len(chunk["text"]) < 15, chunk["truncated"]) for chunk in cut["chunks"].values()] == [(True, True)]


def test_a_bad_recall_names_its_field(bank):
    backwards = {"start": "2026-02-01", "end": "2026-01-01"}
    for name, value in [("query", "?!"), ("types", ["fact"]), ("as_of", "then"), ("temporal_window", backwards)]:
        assert bank.post("/memories/recall", 422, **{"query": "van", name: value})["detail"][0]["loc"][1] == name
    assert "query_timestamp" in bank.post("/memories/recall", 400, query="van", query_timestamp="noon")["detail"]


def test_an_edit_answers_like_a_read(chunks):
    chunks.say("The van is blue.", document_id="van")
    path = f"/memories/{chunks.fact('van')['id']}"
    edited = chunks.patch(path, text="The van is green.", context=None)
    assert edited.items() >= chunks.get(path).items()
    assert edited["edited_at"]
    assert chunks.get("/documents/van")["original_text"] == "The van is blue."
    chunks.patch(path, state="invalidated", reason="sold")
    assert chunks.facts() == chunks.recall("van") == []
    assert chunks.memories(state="invalidated")[0]["invalidation_reason"] == "sold"
    assert chunks.patch(path, state="valid")["invalidated_at"] is None
    assert chunks.recall("van") == ["The van is green."]


def test_search_finds_an_error_from_fifty_turns_ago(bank):
    error = "E4012: lease on /dev/sdb2 (node-07) expired"
    turns = [("user", "What does the log say?"), ("tool", f"mount failed\n{error}"), ("assistant", "Let me look.")]
    bank.chat(*turns, *(("tool", f"line {number}") for number in range(50)))
    [match] = bank.post("/sources/search", query=error.lower())["results"]
    assert (match["role"], match["verbatim"], match["said_at"][:10]) == ("tool", True, "2026-06-17")
    assert [turn["chunk_text"] for turn in (*match["before"], *match["after"])] == [turns[0][1], turns[2][1]]
    assert bank.post("/sources/search", query="E4013")["results"] == []
    bank.post("/sources/search", 404, query=error, document_id="other")
