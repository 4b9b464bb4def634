import json
from dataclasses import replace
from uuid import uuid4

import pytest

from tests.support import Bank

FACTS = ["Wanda keeps bees on the roof.", "Wanda sells her honey at the Saturday market for 8 euros."]
JOINED = "Wanda keeps bees on the roof and sells her honey at the Saturday market for 8 euros."


@pytest.fixture(autouse=True)
def _one_topic(bank, llm):
    bank.configure(entity_labels={"topic": ["hives", "money"]})
    llm.script["extract"] = lambda call: {
        "facts": [call.fact(each.get("note") or each["user"], topic="hives") for each in call.material["turns"]]
    }


def writes(llm, text=JOINED):
    llm.script["observe"] = lambda call: {
        "observations": [{"facts": [each["fact"] for each in call.material["facts"]], "text": text}]
    }


def observations(bank):
    return [memory["text"] for memory in bank.memories(type="observation")]


def say_all(bank, rest, facts=FACTS):
    for fact in facts:
        bank.say(fact)
    rest(minutes=1)


def test_an_observation_has_evidence_and_history_and_follows_the_mission(bank, llm, rest):
    bank.configure(observations_mission="Note what people make.")
    writes(llm)
    say_all(bank, rest)
    [call] = llm.of("observe")
    assert "Note what people make." in call.system
    [result] = bank.results("Wanda's bees and honey", types=["observation"])
    assert (result["text"], len(result["source_fact_ids"])) == (JOINED, 2)
    fuller = f"{JOINED} Wanda's bees are Carniolans."
    writes(llm, fuller)
    say_all(bank, rest, ["Wanda's bees are Carniolans."])
    assert [(each["id"], each["text"]) for each in bank.memories(type="observation")] == [(result["id"], fuller)]
    assert JOINED in [entry["previous_text"] for entry in bank.get(f"/memories/{result['id']}/history")]


@pytest.mark.parametrize(
    "text",
    [
        "Wanda keeps bees on the roof and sells her honey at the Saturday market.",
        "Wanda keeps bees on the roof and sells her honey at the Saturday market for 8 euros in Ghent.",
        "Wanda keeps bees on the roof and never sells her honey at the Saturday market for 8 euros.",
        "Wanda is interested in beekeeping.",
        "Wanda keeps bees at the Saturday market and sells her honey on the roof for 8 euros.",
        "Wanda在屋顶养蜂，周六在市场以8欧元卖蜂蜜。",
    ],
)
def test_one_that_loses_adds_or_translates_is_refused(bank, llm, rest, text):
    writes(llm, text)
    say_all(bank, rest)
    assert bank.get("/llm-requests?operation=consolidation")["items"][0]["metadata"]["dropped"] == 1
    assert observations(bank) == []


@pytest.mark.parametrize("apart", [{"tags": ["user:b"]}, {"metadata": {"user_id": "b"}}, {}])
def test_never_across_scopes_or_topics(bank, llm, rest, apart):
    writes(llm)
    bank.say(FACTS[0], metadata={"user_id": "a"})
    if not apart:
        llm.script["extract"] = lambda call: {"facts": [call.fact(FACTS[1], topic="money")]}
    bank.say(FACTS[1], **{"metadata": {"user_id": "a"}} | apart)
    rest(minutes=1)
    assert (llm.of("observe"), observations(bank)) == ([], [])


def test_it_leaves_recall_with_a_fact_and_leaves_no_trace_of_an_erased_one(bank, llm, rest):
    writes(llm)
    say_all(bank, rest)
    bank.post(f"/memories/{bank.fact('8 euros')['id']}/correct", text="Wanda gives her honey away.")
    assert "8 euros" not in json.dumps(bank.results("Wanda's honey"))
    assert bank.post("/verify")["passed"]
    bank.post("/erase", memory_id=bank.fact("8 euros")["id"])
    assert "euros" not in json.dumps(bank.memories(state="all"))


def test_a_strategy_gives_a_scope_its_own_mission_and_limit(bank, llm, rest):
    strategies = [
        {"scopes": [{"tags": ["user:*"]}], "observations_mission": "Hobbies.", "max_observations_per_scope": 0}
    ]
    bank.configure(consolidation_strategies=strategies)
    writes(llm)
    for tag in ("user:a", "team:x"):
        for fact in FACTS:
            bank.say(fact, tags=[tag])
    rest(minutes=1)
    assert ["Hobbies." in call.system for call in llm.of("observe")] == [True, False]
    assert bank.get("/observations/scopes")["scopes"] == [{"tags": ["team:x"], "count": 1}]
    strategies[0]["scopes"].append({"tags": ["team:?"], "tags_match": "exact"})
    preview = bank.post("/consolidation-strategies/preview", strategies=strategies * 2)
    assert [each["claimed_count"] for each in preview["strategies"]] == [1, 0]
    assert preview["strategies"][1]["rules"][1]["taken_count"] == 1


def test_consolidate_does_now_what_is_deferred(bank, llm):
    writes(llm)
    bank.chat(*(("user", fact) for fact in FACTS))
    bank.post("/consolidate")
    bank.settle()
    assert observations(bank) == [JOINED]
    bank.post("/clone?target_bank_id=copy", status=202)
    assert observations(Bank(bank.http, bank.clock, "copy")) == [JOINED]


def test_one_that_was_retired_never_stands_in_for_its_fact(bank, llm, rest, services):
    writes(llm)
    say_all(bank, rest)
    with services.store.write() as tx:  # A second one, so that the bank still has observations to serve.
        first = tx.memories.named(tx.banks.named("home").key, bank.memories(type="observation")[0]["id"])
        tx.memories.add(replace(first, key=0, id=str(uuid4()), text="The kiln is electric."), vector=None)
    bank.patch(f"/memories/{bank.fact('8 euros')['id']}", text=FACTS[1].replace("8", "9"))
    assert JOINED not in bank.recall("Wanda's bees and honey", types=["world", "observation"])
