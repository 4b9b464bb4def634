"""Correcting and erasing a fact that the LLM has joined into an observation, in words of its own."""

import json

import pytest

from tests.curate.support import correct, invalidate, on_disk, recalled

BEES, HONEY = "Wanda keeps bees on the roof.", "Wanda sells her honey at the Quillon market for 8 euros."
JOINED = "Wanda keeps bees on the roof and sells her honey at the Quillon market for 8 euros."
DEARER, ASKED = HONEY.replace("8", "9"), "Wanda's bees and honey"
ERASURES = {
    "text": lambda bank: {"text": "Quillon"},
    "memory": lambda bank: {"memory_id": bank.fact("8 euros")["id"]},
    "document": lambda bank: {"document_id": "honey"},
}


def join(call):
    """As an LLM would, from the facts that it is sent."""
    facts = call.material["facts"]
    text = JOINED.replace("8", "9") if "9 euros" in json.dumps(facts) else JOINED
    return {"observations": [{"facts": [each["fact"] for each in facts], "text": text}]}


def observations(bank, **filters):
    return [memory["text"] for memory in bank.memories(type="observation", **filters)]


@pytest.fixture(autouse=True)
def honey(bank, llm, rest):
    """The fact, which has an observation and a mental model over it."""
    llm.script["extract"] = lambda call: {
        "facts": [call.fact(each["note"], topic="personal") for each in call.material["turns"]]
    }
    llm.script["observe"] = join
    llm.script["reflect"] = lambda call: {"answer": JOINED, "records": [call.number("8 euros")]}
    bank.say(BEES, document_id="bees")
    bank.say(HONEY, document_id="honey")
    rest(minutes=1)
    bank.post("/mental-models", id="wanda", name="Wanda", source_query=ASKED)
    bank.settle()
    assert observations(bank) == [JOINED]
    assert JOINED in bank.get("/mental-models/wanda")["content"]
    return bank.fact("8 euros")


@pytest.mark.parametrize(
    "act",
    [lambda bank, fact: correct(bank, fact, DEARER), lambda bank, f: bank.patch(f"/memories/{f['id']}", text=DEARER)],
    ids=["correct", "edit"],
)
def test_the_old_value_leaves_at_once_and_the_observation_is_made_again(bank, rest, honey, act):
    act(bank, honey)
    assert "8 euros" not in recalled(bank, ASKED) + bank.get("/mental-models/wanda")["content"]
    assert bank.post("/verify")["passed"]
    rest(minutes=1)
    assert observations(bank) == [JOINED.replace("8", "9")]


def test_an_invalidated_fact_is_not_sent_to_the_llm_again(bank, llm, rest, honey):
    invalidate(bank, honey)
    llm.calls.clear()
    llm.script["reflect"] = {"answer": BEES, "records": [1]}
    bank.post("/consolidate")
    bank.post("/mental-models/wanda/refresh")
    rest(minutes=1)
    assert llm.calls
    assert "Quillon" not in json.dumps([call.body for call in llm.calls]) + recalled(bank, ASKED)
    assert bank.post("/verify")["passed"]


@pytest.mark.parametrize("minutes", [0, 1], ids=["at once", "after it was made again"])
def test_an_undo_brings_the_first_observation_back_alone(bank, rest, honey, minutes):
    correct(bank, honey, DEARER)
    rest(minutes=minutes)
    bank.post("/undo")
    assert "9 euros" not in recalled(bank, ASKED)
    rest(minutes=1)
    assert (bank.facts(), observations(bank)) == ([BEES, HONEY], [JOINED])


@pytest.mark.parametrize("target", ERASURES.values(), ids=ERASURES)
def test_an_erasure_leaves_the_words_in_no_file_and_a_restore_erases_them_again(bank, http, rest, settings, target):
    backup = http.post("/v1/default/backups").json()["path"]
    bank.post("/erase", **target(bank))
    assert bank.post("/verify")["passed"]
    rest(minutes=1)
    assert "quillon" not in on_disk(settings)

    http.post("/v1/default/backups/restore", json={"path": backup}).raise_for_status()
    rest(minutes=1)
    assert (bank.facts(state="all"), observations(bank, state="all")) == ([BEES], [])
    assert "quillon" not in on_disk(settings)


def test_erasing_a_corrected_fact_reaches_the_observations_that_it_was_once_under(bank, rest, settings, honey):
    correct(bank, honey, DEARER)
    rest(minutes=1)
    bank.post("/erase", memory_id=honey["id"])
    assert bank.post("/verify")["passed"]
    assert "8 euros" not in on_disk(settings)
    assert bank.facts() == [BEES, DEARER]


@pytest.mark.parametrize("target", ERASURES.values(), ids=ERASURES)
def test_what_is_erased_while_the_llm_is_writing_is_not_stored(bank, llm, rest, settings, target):
    def erase_first(call):
        llm.script["observe"] = {"observations": []}
        bank.post("/erase", **target(bank))
        return join(call)

    llm.script["observe"] = erase_first
    bank.delete("/observations")
    bank.post("/consolidate")
    rest(minutes=1)
    assert bank.facts(state="all") == [BEES]
    assert "quillon" not in on_disk(settings)
