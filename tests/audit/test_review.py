import re

import pytest

from memsift.curate.audit import plan, review
from memsift.curate.upkeep import WeeklyAudit, count_recalls

OLD, NEW = "The bakery's delivery van is a Renault Kangoo.", "The bakery's delivery van is a Ford Transit."
FRAGMENTS = [
    *("Use the second one from now on.", "That one is always blue.", "He prefers the other kind.", "It lives there."),
    *("We decided on option B.", "Never do that again.", "She always takes the big one.", "Those belong to them."),
    *(
        "以后都用那个。",
        "第二种更稳。",
        "这个一直是他管的。",
        "那边的不要动。",
        "The same goes for the others.",
        "Mine is older.",
    ),
]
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


def test_approving_puts_it_in_recall_though_its_rival_was_said_later(memsift, bank):
    bank.say(NEW, days_ago=2)
    bank.configure(hold_for_approval=True)
    bank.say(OLD, days_ago=9)

    shown = " ".join(memsift("review", stdin=b"a").out.split())
    assert re.search(rf"Held for approval .*{OLD}.* Approving retires .*{NEW}", shown)
    assert bank.facts() == [OLD]


def test_a_cause_and_its_fix_are_no_conflict(bank):
    bank.say(cause := "The root cause of the timeouts was that the pool size was set to 5.", days_ago=1)
    bank.say(fix := "The timeouts were fixed by setting the pool size to 40.")
    bank.post("/clean", confirm=bank.post("/clean")["confirm"])

    assert (bank.facts(), bank.get("/review")["total"]) == ([cause, fix], 0)


def test_a_sitting_has_ten_questions(memsift, bank):
    bank.configure(hold_for_approval=True)
    for number in range(11):
        bank.say(f"Locker {number} belongs to the {number}th shift.", tags=[f"project:{number}"])
    bank.configure(hold_for_approval=False)

    assert "10 items settled, 1 waiting" in memsift("review", stdin=b"a" * 11).out


def test_a_conflict_that_agents_are_given_comes_before_one_that_they_are_not(bank, services):
    for tag, text in (("north", "The shop's oven is a Bongard."), ("south", "The shop's oven is a Miwe.")):
        bank.say(text, tags=[tag])
    for tag, text in (("north", OLD), ("south", NEW)):
        bank.say(text, tags=[tag])
    last = bank.get("/review")["items"][-1]["memory"]["text"]
    for _ in range(3):
        bank.recall(last)
    count_recalls(services)

    assert bank.get("/review")["items"][0]["memory"]["text"] == last


def test_the_weekly_audit_asks_no_more_than_a_sitting_holds(bank, services, clock, monkeypatch):
    monkeypatch.setattr(review, "MOST_QUESTIONS", 3)
    for text in FRAGMENTS:
        bank.say(text)
    assert bank.get("/review")["total"] == 0

    clock.advance(days=8)
    chore = WeeklyAudit(services)
    chore()
    while chore():
        pass
    asked = bank.get("/review")["items"]
    assert [item["question"] for item in asked] == ["noise"] * 3
