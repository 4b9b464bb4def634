import pytest

from memsift.domain.history import ReviewItem

OLD, NEW = "My commute is by the river ferry.", "I got a folding bicycle last spring."


@pytest.fixture
def doubt(bank, services, llm, rest):
    """The judge's doubts shift whenever it is trained, so this one is put there."""

    def raise_it(verdict, question="conflict", old_words="river ferry", new_words="folding bicycle", new=NEW):
        reply = {"pair": 1, "older_words": old_words, "newer_words": new_words, "verdict": verdict}
        llm.script["settle"] = {"verdicts": [reply, reply | {"pair": 7}]}
        bank.say(OLD, days_ago=9)
        bank.chat(("user", new))
        with services.store.write() as tx:
            key = tx.banks.named(bank.name).key
            older, newer = tx.memories.keys(key)
            item = ReviewItem(bank=key, question=question, memory=newer, other=older, created_at=services.clock())
            tx.reviews.update(tx.reviews.add(item).key, confidence=0.4)
        rest(minutes=6)
        assert len(llm.of("settle")) == 1
        return len(bank.facts()), bank.get("/review")["total"]

    return raise_it


def test_the_llm_settles_an_unsure_pair_and_that_can_be_undone(bank, doubt):
    assert doubt("replaces") == (1, 0)
    assert bank.fact("ferry")["superseded_by"] == bank.fact("bicycle")["id"]
    [action] = bank.get("/audit-logs", action="settle")["items"]
    assert action["metadata"]["actor"] == "llm"
    bank.post("/undo", action_id=action["id"])
    assert len(bank.facts()) == 2


def test_it_can_clear_a_doubt_and_that_can_be_undone(bank, doubt):
    assert doubt("both") == (2, 0)
    bank.post("/undo", action_id=bank.get("/audit-logs", action="settle")["items"][0]["id"])
    assert bank.get("/review")["total"] == 1


def test_it_merges_a_doubtful_duplicate(doubt):
    assert doubt("same", "duplicate") == (1, 0)


@pytest.mark.parametrize(
    "case",
    [
        {"verdict": "unsure"},
        {"verdict": "replaces", "old_words": "a horse"},
        {"verdict": "both", "new_words": ""},
        {"verdict": "replaces", "question": "duplicate"},
        {"verdict": "same"},
    ],
)
def test_a_verdict_that_is_not_borne_out_leaves_it_to_a_person(doubt, case):
    assert doubt(**case) == (2, 1)
