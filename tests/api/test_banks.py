from urllib.parse import quote

import pytest

from memsift import __version__
from memsift.domain.config import BankConfig
from tests.support import Bank

BANKS = "/v1/default/banks"


def test_version_and_health(http):
    version = http.get("/version").json()
    assert (version["api_version"], version["memsift_version"]) == ("1.1.0", __version__)
    assert [type(flag) for flag in version["features"].values()] == [bool] * 11
    for path in ("/health", "/health/ready"):
        assert http.get(path).json().items() >= {"status": "healthy", "database": "connected"}.items()
    assert http.get("/health/live").json()["uptime_seconds"] >= 0


def test_put_makes_a_bank_and_keeps_what_it_omits(bank):
    traits = {"skepticism": 3, "literalism": 3, "empathy": 3}
    assert bank.get("").items() >= {"name": "home", "mission": "", "disposition": traits}.items()
    bank.call("PUT", "", {"name": "Home", "mission": "Keep house", "disposition": {"empathy": 5}})
    bank.patch("", disposition_skepticism=1, name=None)
    profile = bank.call("PUT", "", {})
    assert (profile["name"], profile["background"]) == ("Home", "Keep house")
    assert profile["disposition"] == {"skepticism": 1, "literalism": 3, "empathy": 5}
    assert bank.get("/config")["overrides"]["reflect_mission"] == "Keep house"


def test_a_missing_bank_is_404_and_is_not_made_by_asking(http, clock):
    bank = Bank(http, clock, "nowhere")
    for path in ("", "/config", "/stats", "/tags", "/memories/list", "/documents", "/operations"):
        assert bank.get(path, 404) == {"detail": "Bank 'nowhere' not found"}
    bank.post("/memories/recall", 404, query="anything")
    bank.patch("", 404, name="x")
    for path in ("", "/memories", "/observations", "/config"):
        bank.delete(path)
    assert bank.post("/memories", items=[])["items_count"] == 0
    assert http.get(BANKS).json()["total"] == 0


def test_bank_ids_are_free_text(http, clock):
    names = ["team: Café 1", "我的記憶", "a_b~c", "50%", "é" * 96]
    for name in names:
        bank = Bank(http, clock, quote(name))
        assert bank.configure(retain_extraction_mode="chunks")["bank_id"] == name
        bank.say("The van is blue.", document_id="a_b/~5F")
        chunk = http.get(f"/v1/default/chunks/{quote(bank.memories()[0]['chunk_id'])}").json()
        assert (chunk["bank_id"], chunk["document_id"]) == (name, "a_b/~5F")
    page = http.get(BANKS, params={"limit": 2, "offset": 1}).json()
    assert [(row["bank_id"], row["fact_count"]) for row in page["banks"]] == [("50%", 1), ("a_b~c", 1)]
    assert (page["total"], page["limit"], page["offset"]) == (5, 2, 1)
    assert [row["bank_id"] for row in http.get(BANKS, params={"q": "TEAM"}).json()["banks"]] == names[:1]
    for name in ("é" * 97, "%20", "a%00b", "a%0Ab"):
        assert "bank_id" in Bank(http, clock, name).call("PUT", "", {}, 400)["detail"]


def test_a_slash_in_a_bank_id_cannot_reach_into_another_bank(http, chunks):
    chunks.say("The van is blue.", document_id="van")
    for name in ("home%2Fmemories", "home%2Fdocuments%2Fvan"):
        assert http.delete(f"{BANKS}/{name}").status_code in (400, 404, 405)
    assert chunks.facts() == ["The van is blue."]


def test_config_merges_with_or_without_its_wrapper(bank):
    bank.configure(retain_chunk_size=500, HINDSIGHT_API_ENABLE_RERANKING=False)
    reply = bank.patch("/config", timezone="Asia/Shanghai", retain_chunk_size=None)
    assert reply["overrides"] == {"enable_reranking": False, "timezone": "Asia/Shanghai"}
    assert reply["config"].keys() == BankConfig.model_fields.keys()
    assert reply["config"]["retain_chunk_size"] == 3000
    assert "no effect" in bank.configure(recall_max_tokens=10)["warnings"][0]
    assert bank.delete("/config")["overrides"] == {}


def test_a_bad_setting_is_named_and_changes_nothing(http, clock):
    bank = Bank(http, clock, "new")
    for name, value in [
        ("llm_api_key", "x"),
        ("disposition_empathy", 6),
        ("retain_chunk_size", "500"),
        ("retain_extraction_mode", "terse"),
        ("timezone", "../etc"),
        ("entity_labels", ["plain"]),
    ]:
        assert name in bank.patch("/config", 400, updates={"enable_reranking": False, name: value})["detail"]
    bank.patch("/config", 400, updates={"retain_strategies": {"odd": {"retain_chunk_size": 0}}})
    bank.patch("/config", 400, updates=[])
    assert "retain_mission" in bank.patch("/config", 413, retain_mission="x" * 200_001)["detail"]
    bank.get("/config", 404)


def test_tags_are_counted_and_only_the_star_is_wild(chunks):
    for number, tags in enumerate([["user:b", "x?"], ["user:b", "User:a"], ["xy"]]):
        chunks.say(f"Note {number}", tags=tags)

    def tags(**options):
        return [(row["tag"], row["count"]) for row in chunks.get("/tags", **options)["items"]]

    assert tags() == [("user:b", 2), ("User:a", 1), ("x?", 1), ("xy", 1)]
    assert tags(q="USER:*", offset=1) == [("User:a", 1)]
    assert tags(q="x?") == [("x?", 1)]
    assert tags(q="user") == []


def test_stats_and_time_series(chunks):
    chunks.say("The van is blue.", days_ago=2)
    chunks.say("The shed is red.", days_ago=40)
    stats = chunks.get("/stats")
    assert (stats["total_nodes"], stats["total_documents"], stats["nodes_by_fact_type"]) == (2, 2, {"world": 2})

    def series(**options):
        return [bucket["world"] for bucket in chunks.get("/stats/memories-timeseries", **options)["buckets"]]

    assert series() == [0, 0, 0, 0, 0, 0, 2]
    assert series(time_field="mentioned_at") == [0, 0, 0, 0, 1, 0, 0]
    assert len(series(period="1h")) == 60


@pytest.mark.parametrize("path", ["", "/memories"])
def test_deleting_or_clearing_touches_one_bank_only(http, clock, chunks, path):
    other = Bank(http, clock, "other")
    other.configure(retain_extraction_mode="chunks")
    for bank in (chunks, other):
        bank.say("The van is blue.", document_id="van")
        assert bank.recall("van")
    assert chunks.delete("/memories", type="experience")["deleted_count"] == 0
    assert chunks.delete(path)["deleted_count"] == 1
    assert bool(chunks.create().get("/config")["overrides"]) == (path == "/memories")
    assert (chunks.recall("van"), chunks.get("/documents")["total"]) == ([], 0)
    assert other.recall("van") == ["The van is blue."]
