"""A piece of work leaves its cause and fix, and one observation that joins them."""

import json

import pytest

WORK = [
    [("user", "the nightly export keeps failing with a timeout"), ("assistant", "Let me look at the logs first.")],
    [("user", "ok"), ("tool", "ERROR 57014 canceling statement"), ("assistant", "Try restarting the worker.")],
    [("user", "still failing"), ("assistant", "Maybe it is the network. Can you ping the database?")],
    [
        ("user", "ping is fine"),
        ("assistant", "Root cause: the export timed out because the orders table had no index on created_at."),
    ],
    [("user", "so what now"), ("assistant", "Fixed the export by adding the index orders_created_idx.")],
    [("user", "works now, thanks!"), ("assistant", "Glad to hear it.")],
]
QUESTION = "why was the nightly export failing?"


@pytest.fixture
def solved(bank):
    for exchange in WORK:
        bank.chat(*exchange)
    return bank


def test_only_the_cause_and_the_fix_are_kept(solved):
    cause, fix = solved.facts()
    assert "no index" in cause
    assert "orders_created_idx" in fix


def test_each_passage_left_out_says_why_and_can_still_be_found(solved):
    chunks = solved.get("/documents/chat/chunks")["items"]
    assert sum(not chunk["left_out"] for chunk in chunks) == 2
    [match] = solved.post("/sources/search", query="error 57014 CANCELING")["results"]
    assert (match["role"], match["before"][0]["chunk_text"]) == ("tool", "ok")


@pytest.mark.parametrize("types", [None, ["observation"]])
def test_the_observation_stands_in_for_its_sources(solved, types):
    reply = solved.post("/memories/recall", query=QUESTION, types=types, include={"source_facts": {}})
    [observation] = reply["results"]
    assert observation["type"] == "observation"
    assert all(words in observation["text"] for words in ("keeps failing", "no index", "orders_created_idx"))
    assert [reply["source_facts"][name]["text"] for name in observation["source_fact_ids"]] == solved.facts()


def test_an_observation_and_its_sources_never_both_appear(solved):
    types = {result["type"] for result in solved.results("orders_created_idx", prefer_observations=False)}
    assert types == {"observation"} or "observation" not in types
    assert set(solved.recall(QUESTION, types=["world", "experience"])) == set(solved.facts())


def test_cleared_observations_come_back_on_consolidation(solved):
    assert solved.delete("/observations")["deleted_count"] == 1
    assert set(solved.recall(QUESTION, types=["observation"])) == set(solved.facts())
    solved.post("/consolidate")
    solved.settle()
    assert len(solved.memories(type="observation")) == 1


@pytest.mark.parametrize("setting", ["enable_observations", "enable_auto_consolidation"])
def test_a_bank_can_do_without(bank, setting):
    bank.configure(**{setting: False})
    bank.chat(*(turn for exchange in WORK for turn in exchange))
    assert (len(bank.facts()), bank.memories(type="observation")) == (2, [])


def test_reprocessing_changes_nothing(solved):
    before = solved.memories(state="all")
    solved.post("/documents/chat/reprocess")
    solved.settle()
    assert solved.memories(state="all") == before


def test_a_dry_run_gives_each_sentences_fate_and_stores_nothing(bank):
    turns = [{"role": role, "content": text} for exchange in WORK for role, text in exchange]
    reply = bank.post("/memories/dry-run-extract", content=json.dumps(turns))
    assert [bool(sentence["kept"]) for sentence in reply["sentences"]].count(True) == len(reply["facts"]) == 2
    assert all(sentence["why"] for sentence in reply["sentences"])
    assert bank.get("/documents")["total"] == 0


@pytest.mark.parametrize(
    ("problem", "fix", "thanks"),
    [
        (
            "The upload keeps failing.",
            "Fixed by raising the proxy's body limit to 50 MB.",
            "That did the trick, thanks!",
        ),
        ("上传一直失败。", "把代理的请求体上限调到 50 MB，问题已经修复。", "这下好了，谢谢！"),
    ],
)
def test_confirming_a_fix_makes_no_second_memory(bank, problem, fix, thanks):
    bank.chat(("user", problem), ("assistant", fix), ("user", thanks))
    assert len([text for text in bank.facts() if "50 MB" in text]) == 1
