import pytest

from memsift.audit import plan, review

OLD, NEW = "The bakery's delivery van is a Renault Kangoo.", "The bakery's delivery van is a Ford Transit."
DECISIONS = ["We decided to close on Mondays.", "We decided to buy flour from the Hollins mill."]


@pytest.fixture
def conflict(bank):
    """Each has a tag that the other lacks, so memsift may not choose."""
    bank.say(OLD, days_ago=9, tags=["north"])
    bank.say(NEW, days_ago=2, tags=["south"])
    return bank


def test_an_item_shows_both_texts_their_dates_and_a_recommendation(memsift, conflict):
    shown = memsift("review", stdin=b"s").out

    assert all(words in shown for words in (OLD, "2026-06-08", NEW, "2026-06-15", "Recommended: the newer"))
    assert "0 items settled, 1 waiting" in shown


@pytest.mark.parametrize(("key", "left"), [(b"y", [NEW]), (b"n", [NEW]), (b"o", [OLD]), (b"k", [OLD, NEW])])
def test_one_key_settles_an_item_and_undo_opens_it_again(memsift, conflict, key, left):
    memsift("review", stdin=key)
    assert (conflict.facts(), conflict.get("/review")["total"]) == (left, 0)

    memsift("undo")
    assert (conflict.facts(), conflict.get("/review")["total"]) == ([OLD, NEW], 1)


def test_a_dismissed_item_does_not_return(memsift, conflict):
    memsift("review", stdin=b"k")
    conflict.say(NEW, tags=["south"])
    memsift("clean", "--apply", "--yes")

    assert conflict.facts() == [OLD, NEW]
    assert "Nothing is waiting" in memsift("review").out


def test_an_answer_must_fit_its_item_and_is_taken_once(conflict):
    [item] = conflict.get("/review")["items"]

    assert "newer, older, dismiss" in str(conflict.post(f"/review/{item['id']}", status=400, answer="merge"))
    conflict.post(f"/review/{item['id']}", answer="newer")
    conflict.post(f"/review/{item['id']}", status=409, answer="older")


def test_an_orphan_can_be_put_back(memsift, bank):
    bank.say(OLD, days_ago=9)
    bank.say(NEW, days_ago=2)
    memsift("invalidate", bank.fact("Ford")["id"])
    assert bank.facts() == []

    memsift("review", stdin=b"r")
    assert bank.facts() == [OLD]


def test_decisions_over_the_cap_are_offered_for_demotion(memsift, bank, monkeypatch):
    for module in (plan, review):
        monkeypatch.setattr(module, "MOST_DECISIONS", 1)
    for text in DECISIONS:
        bank.say(text)
    memsift("clean", "--apply", "--yes")
    memsift("review", stdin=b"d")

    assert sorted(memory["stage"] for memory in bank.memories()) == ["decision", "knowledge"]


@pytest.mark.parametrize(("key", "left"), [(b"a", [NEW]), (b"r", [OLD])])
def test_a_held_memory_replaces_nothing_until_it_is_approved(memsift, bank, key, left):
    bank.say(OLD, days_ago=9)
    bank.configure(hold_for_approval=True)
    bank.say(NEW)
    assert bank.recall("which van does the bakery have?") == [OLD]

    memsift("review", stdin=key)
    assert bank.recall("which van does the bakery have?") == left
