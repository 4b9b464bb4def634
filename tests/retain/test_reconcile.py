"""Merging, replacing and expiry, as seen through the API."""

from itertools import permutations

import pytest

from tests.support import Bank

HOMES = {"Ghent": 300, "Porto": 200, "Kyoto": 100}


def review(bank):
    return [item["question"] for item in bank.get("/review")["items"]]


def test_a_repeat_adds_evidence_and_unites_tags(bank):
    bank.say("I cycle to work.", days_ago=9, tags=["session:1"])
    bank.say("i cycle to work", tags=["session:2", "health"])
    [memory] = bank.memories()
    assert (memory["proof_count"], set(memory["tags"])) == (2, {"session:1", "session:2", "health"})
    assert memory["true_from"] < memory["mentioned_at"]


@pytest.mark.parametrize("twin", ["我對花生過敏", "I am allergic to peanuts."])
def test_twins_in_another_script_or_language_are_one_memory(bank, twin):
    bank.say("我对花生过敏", days_ago=2)
    bank.say(twin)
    assert bank.facts() == ["我对花生过敏"]


def test_duplicates_inside_one_request_are_one_memory(bank):
    wordings = [f"缓存时长{verb} 5 分钟{end}" for verb in ("已改成", "改成了", "已经改为") for end in ("", "。", "了")]
    bank.post("/memories", items=[{"content": text} for text in wordings])
    assert [memory["proof_count"] for memory in bank.memories()] == [9]


@pytest.mark.parametrize(
    "both",
    [
        ("Locker 41 holds the tents.", "Locker 42 holds the ropes."),
        ("Mira is the accountant at Fernway.", "Mira runs Fernway's wiki."),
        ("My son is allergic to eggs.", "My daughter is allergic to shellfish."),
        ("Project Heron is written in Java.", "Project Heron-extension is written in Kotlin."),
    ],
)
def test_look_alikes_stay_two(bank, both):
    bank.say(both[0], days_ago=5)
    bank.say(both[1])
    assert bank.facts() == list(both)


def test_a_new_value_replaces_the_old_which_stays_as_history(bank):
    bank.say("I work at Fernway", days_ago=150)
    bank.say("I work at Oakline now")
    assert bank.recall("who is my employer?") == bank.recall("Fernway") == ["I work at Oakline now"]
    old = bank.fact("Fernway")
    assert (old["state"], old["status"], old["superseded_by"]) == (
        "invalidated",
        "superseded",
        bank.fact("Oakline")["id"],
    )


@pytest.mark.parametrize("order", list(permutations(HOMES)))
def test_the_order_of_saying_decides_and_not_the_order_of_arrival(bank, order):
    for city in order:
        bank.say(f"I live in {city}.", days_ago=HOMES[city])
    assert bank.facts() == ["I live in Kyoto."]
    for city, age in HOMES.items():
        assert bank.recall("where do I live", as_of=bank.clock.ago(days=age - 50)) == [f"I live in {city}."]
    assert bank.recall("where do I live", as_of=bank.clock.ago(days=400)) == []


def test_changing_back_makes_a_new_row(bank):
    for age, city in ((30, "Ghent"), (20, "Porto"), (10, "Ghent")):
        bank.say(f"I live in {city}.", days_ago=age)
    assert [memory["status"] for memory in bank.memories(state="all")] == ["superseded", "superseded", "valid"]
    assert bank.recall("where do I live", as_of=bank.clock.ago(days=15)) == ["I live in Porto."]


def test_a_late_report_of_an_old_value_does_not_bring_it_back(bank):
    for age, city in ((30, "Ghent"), (10, "Porto"), (20, "Ghent")):
        bank.say(f"I live in {city}.", days_ago=age)
    assert bank.facts() == ["I live in Porto."]
    assert bank.fact("Ghent")["proof_count"] == 2


def test_a_value_that_arrives_late_between_two_reports_parts_them(bank):
    for age, city in ((30, "Ghent"), (10, "Ghent"), (20, "Porto")):
        bank.say(f"I live in {city}.", days_ago=age)
    held = [bank.recall("where do I live", as_of=bank.clock.ago(days=age)) for age in (25, 15, 5)]
    assert held == [["I live in Ghent."], ["I live in Porto."], ["I live in Ghent."]]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I speak Danish.", "I speak Polish."),
        ("I own a cabin in Voss.", "I own a cabin in Geilo."),
        ("我会弹古筝。", "我会弹钢琴。"),
        ("Never reboot the switches on a weekday.", "Choir has moved to Monday evenings."),
    ],
)
def test_a_value_that_can_hold_beside_the_old_one_replaces_nothing(bank, old, new):
    bank.say(old, days_ago=2)
    bank.say(new)
    assert bank.facts() == [old, new]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The freezer is set to -18 degrees.", "The freezer is set to 18 degrees."),
        ("The deposit is £80.", "The deposit is €80."),
    ],
)
def test_another_sign_or_currency_is_a_change(bank, old, new):
    bank.say(old, days_ago=2)
    bank.say(new)
    assert bank.facts() == [new]


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_that_say_the_same_the_fuller_survives(bank, order):
    wordings = ["The boiler is serviced by Hallam Heating.", "The gas boiler is serviced by Hallam Heating Ltd."]
    for text in wordings[::order]:
        bank.say(text)
    assert bank.facts() == wordings[1:]


def test_the_fuller_wording_goes_with_its_source(bank):
    bank.say("The boiler is serviced by Hallam Heating.")
    bank.say("The gas boiler is serviced by Hallam Heating Ltd.", document_id="fuller")
    bank.delete("/documents/fuller")
    assert bank.facts() == ["The boiler is serviced by Hallam Heating."]


def test_statements_of_one_message_stand_together(bank):
    bank.chat(("user", "My office is in Ghent. My office is in the old mill."))
    assert all(words in " ".join(bank.facts()) for words in ("Ghent", "old mill"))


def test_a_negation_replaces(bank):
    bank.say("I drink coffee.", days_ago=40)
    bank.say("I don't drink coffee anymore.")
    assert bank.facts() == ["I don't drink coffee anymore."]


def test_a_trial_never_replaces_a_lasting_fact(bank):
    bank.say("The API listens on port 8000.", days_ago=40)
    bank.say("For now, just as a test, the API listens on port 8001.")
    assert len(bank.facts()) == 2
    bank.clock.advance(days=8)
    assert bank.recall("which port does the API listen on") == ["The API listens on port 8000."]


def test_what_was_replaced_holds_again_when_its_successor_loses_its_source(bank):
    bank.say("I live in Ghent.", days_ago=30)
    bank.say("I live in Porto.", document_id="mistake")
    bank.delete("/documents/mistake")
    assert bank.recall("where do I live") == ["I live in Ghent."]


def test_invalidating_a_successor_asks_about_what_it_replaced(bank):
    bank.say("I live in Ghent.", days_ago=30)
    bank.say("I live in Porto.")
    bank.patch(f"/memories/{bank.fact('Porto')['id']}", state="invalidated")
    assert (bank.facts(), review(bank)) == ([], ["reinstate"])


@pytest.mark.parametrize(
    "scopes",
    [
        ({"tags": ["user:ana"]}, {"tags": ["user:bo"]}),
        ({"tags": ["project:x"]}, {}),
        ({"metadata": {"user_id": "ana"}}, {"metadata": {"user_id": "bo"}}),
    ],
)
def test_nothing_merges_or_replaces_across_scopes(bank, scopes):
    bank.say("I live in Ghent. I play the oboe.", days_ago=30, **scopes[0])
    bank.say("I live in Porto. I play the oboe.", **scopes[1])
    assert (len(bank.facts()), review(bank)) == (4, [])


def test_ids_can_be_aliased_and_so_can_the_lack_of_one(bank):
    bank.configure(owner_aliases={"": "ana", "telegram-7": "ana"})
    bank.say("I live in Ghent.", days_ago=30)
    bank.say("I live in Porto.", days_ago=20, metadata={"user_id": "ana"})
    bank.say("I live in Kyoto.", days_ago=10, metadata={"user_id": "telegram-7"})
    assert bank.facts() == bank.recall("where do I live", owner="ana") == ["I live in Kyoto."]


def test_when_each_has_a_tag_that_the_other_lacks_both_stay_newest_first_and_a_person_is_asked(bank):
    bank.say("The meeting room is on floor 2.", days_ago=30, tags=["north"])
    bank.say("The meeting room is on floor 5.", tags=["south"])
    assert bank.recall("The meeting room is on floor 2")[0] == "The meeting room is on floor 5."
    assert (len(bank.facts()), review(bank)) == (2, ["conflict"])


def test_the_assistants_repeat_is_no_evidence(bank):
    bank.chat(("user", "I cycle to work"), ("assistant", "You cycle to work. Noted!"))
    assert [(memory["text"], memory["proof_count"]) for memory in bank.memories()] == [("I cycle to work", 1)]


def test_fifty_turns_that_carry_a_recalled_block_add_nothing(bank):
    bank.say("I live in Ghent.", days_ago=30)
    turns = [
        ("user", f"<memory-context>\n- I live in Ghent.\n</memory-context>\nwhat is {n} squared?") for n in range(50)
    ]
    bank.chat(*turns)
    assert [memory["proof_count"] for memory in bank.memories()] == [1]


def test_the_assistants_conclusion_never_overrides_the_user(bank):
    bank.say("The outage was caused by an expired certificate.", days_ago=3)
    bank.chat(
        ("user", "the site keeps going down"),
        ("assistant", "Root cause: the outage was caused by a wrong DNS record."),
    )
    assert bank.facts() == ["The outage was caused by an expired certificate."]
    assert review(bank) == ["conflict"]


def test_two_conflicting_guesses_both_wait_until_one_is_confirmed(bank):
    for age, cause in ((3, "an expired certificate"), (1, "a wrong DNS record")):
        turns = ("user", "the site keeps going down"), ("assistant", f"Root cause: the outage was caused by {cause}.")
        bank.chat(*turns, document_id=f"chat-{age}", days_ago=age)
    assert (bank.facts(), review(bank)) == ([], ["conflict"])
    bank.patch(f"/memories/{bank.fact('DNS')['id']}", state="valid")
    assert (len(bank.facts()), review(bank)) == (1, [])


def test_a_sentence_that_survives_an_edit_of_its_paragraph_keeps_its_id_and_time(bank):
    bank.say("The office is in Ghent. The canteen closes at three.", days_ago=30, document_id="notes")
    before = bank.fact("Ghent")
    bank.say("The office is in Ghent. Parking is free for staff.", document_id="notes")
    after = bank.fact("Ghent")
    assert (after["id"], after["mentioned_at"]) == (before["id"], before["mentioned_at"])
    assert sorted(bank.facts(state="all")) == ["Parking is free for staff.", "The office is in Ghent."]


def test_chunks_mode_neither_reconciles_nor_expires(bank):
    bank.configure(retain_extraction_mode="chunks")
    for text in ("I live in Ghent.", "I live in Ghent.", "I live in Porto.", "Trying a restart for now."):
        bank.say(text, days_ago=400)
    assert [memory["stage"] for memory in bank.memories()] == [None] * 4


def test_banks_do_not_see_each_other(bank, http, clock):
    bank.say("I live in Ghent.", days_ago=3)
    Bank(http, clock, "other").say("I live in Porto.")
    assert bank.recall("where do I live") == ["I live in Ghent."]
