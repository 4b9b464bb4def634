"""A piece of work leaves one outcome."""

import json

import pytest

from tests.curate.support import CAUSE, FIX, debugging, note_a_solved_problem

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


def test_one_outcome_is_kept_with_its_cause_and_fix(solved):
    [outcome] = solved.memories()
    assert all(words in outcome["text"] for words in ("export", "no index", "orders_created_idx"))
    assert (outcome["stage"], solved.recall(QUESTION, types=["observation"])) == ("knowledge", [outcome["text"]])


def test_each_passage_left_out_says_why_and_can_still_be_found(solved):
    assert all(chunk["left_out"] for chunk in solved.get("/documents/chat/chunks")["items"][:7])
    [match] = solved.post("/sources/search", query="error 57014 CANCELING")["results"]
    assert (match["role"], match["before"][0]["chunk_text"]) == ("tool", "ok")


def test_a_diagnosis_that_is_disproved_does_not_stay(bank):
    wrong = "The root cause is that the CDN caches the signed URL past its expiry. I set the CDN's max-age to 60."
    bank.chat(("user", "downloads keep failing with a 403"), ("assistant", wrong))
    assert "CDN" in bank.facts()[0]
    bank.chat(("user", "nope, still the same"), ("assistant", "Let me look again."))
    assert bank.facts() == []
    right = "The real cause is that the server's clock runs six minutes fast. Enabling chrony fixed the drift."
    bank.chat(("user", "any luck?"), ("assistant", right), ("user", "that did it"))
    [outcome] = bank.facts()
    assert ("403" in outcome, "clock" in outcome, "CDN" in outcome) == (True, True, False)


def test_a_fix_keeps_its_command(bank):
    fix = "The kernel ran out of inotify watches. Raise the limit:\n\n"
    fix += "```sh\nsysctl fs.inotify.max_user_watches=524288\n```"
    bank.chat(("user", "hot reload stopped working"), ("assistant", fix), ("user", "that fixed it"))
    assert "max_user_watches=524288" in bank.facts()[0]


def test_two_pieces_of_work_do_not_mix(solved):
    fix = "The labels were blank because the driver was set to ribbon mode. Switching it to direct thermal fixed it."
    solved.chat(("user", "different thing, the label printer prints blank labels"), ("assistant", fix))
    assert [("index" in fact, "ribbon" in fact) for fact in solved.facts()] == [(True, False), (False, True)]


def test_a_passing_failure_is_no_lasting_belief(bank):
    reply = "I could not load it. The root cause is that the weather tool does not work here."
    bank.chat(("user", "will it rain tomorrow"), ("tool", "ETIMEDOUT"), ("assistant", reply), days_ago=31)
    assert bank.facts() == []


def test_a_document_that_is_sent_again_with_a_new_cause_has_the_new_cause(bank):
    for cause in ("the orders table had no index on created_at", "the orders table was locked by the vacuum"):
        text = json.dumps([{"role": role, "content": text} for exchange in WORK for role, text in exchange])
        bank.say(text.replace("the orders table had no index on created_at", cause), document_id="chat")
    [outcome] = bank.facts()
    assert ("vacuum" in outcome, "no index" in outcome) == (True, False)


class TestACauseAndAFixThatAreNotedApart:
    @pytest.mark.parametrize("types", [None, ["observation"]])
    def test_an_observation_stands_in_for_them(self, bank, types):
        debugging(bank)
        reply = bank.post("/memories/recall", query="PermitTunnel", types=types, include={"source_facts": {}})
        [observation] = reply["results"]
        assert all(words in observation["text"] for words in ("keeps failing", CAUSE, FIX))
        assert [reply["source_facts"][name]["text"] for name in observation["source_fact_ids"]] == [CAUSE, FIX]

    def test_it_and_they_never_both_appear(self, bank):
        debugging(bank)
        types = {result["type"] for result in bank.results("PermitTunnel", prefer_observations=False)}
        assert types == {"observation"} or "observation" not in types
        assert set(bank.recall("PermitTunnel", types=["world", "experience"])) == {CAUSE, FIX}

    def test_once_cleared_it_comes_back_on_consolidation(self, bank):
        debugging(bank)
        assert bank.delete("/observations")["deleted_count"] == 1
        bank.post("/consolidate")
        bank.settle()
        assert len(bank.memories(type="observation")) == 1

    @pytest.mark.parametrize("setting", ["enable_observations", "enable_auto_consolidation"])
    def test_a_bank_can_do_without(self, bank, setting):
        bank.configure(**{setting: False})
        note_a_solved_problem(bank)
        assert (bank.facts(), bank.memories(type="observation")) == ([CAUSE, FIX], [])


def test_reprocessing_changes_nothing(solved):
    before = solved.memories(state="all")
    solved.post("/documents/chat/reprocess")
    solved.settle()
    assert solved.memories(state="all") == before


def test_a_dry_run_gives_each_sentences_fate_and_stores_nothing(bank):
    turns = [{"role": role, "content": text} for exchange in WORK for role, text in exchange]
    reply = bank.post("/memories/dry-run-extract", content=json.dumps(turns))
    assert [bool(sentence["kept"]) for sentence in reply["sentences"]].count(True) == len(reply["facts"]) == 1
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
