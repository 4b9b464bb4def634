import json
import time
from unittest.mock import patch

import pytest

from tests.llm.provider import refused

KILN, SAYS = "The kiln is fired on Mondays.", "Firing day for the kiln is Monday."
MODEL = "/mental-models/studio"


@pytest.fixture
def make(bank, llm):
    def create(**more):
        bank.say(KILN, document_id="notes")
        llm.script["reflect"] = lambda call: {"answer": SAYS, "records": [call.number("kiln")]}
        bank.post(
            "/mental-models", **{"id": "studio", "name": "Studio", "source_query": "When is the kiln fired?"} | more
        )
        bank.settle()
        return bank.get(MODEL)

    return create


def refresh(bank):
    operation = bank.post(f"{MODEL}/refresh")["operation_id"]
    bank.settle()
    return bank.get(f"/operations/{operation}")


def let_schedule_run(rest, **passed):
    rest(**passed)
    time.sleep(0.8)  # The worker looks at the schedule twice a second.
    rest()


def test_a_models_life(bank, llm, make):
    model = make()
    assert model["content"].startswith(SAYS)
    assert bank.patch(MODEL, trigger={"mode": "delta"})["warnings"] == [
        "trigger.mode is stored, but has no effect in memsift"
    ]
    assert [fact["text"] for fact in model["reflect_response"]["based_on"]["world"]] == [KILN]
    assert (model["is_stale"], bank.get("/mental-models")["items"][0]["content"]) == (False, None)
    bank.post("/mental-models", 409, id="studio", name="Again", source_query="Again?")
    llm.script["reflect"] = {"answer": "The kiln: Mondays.", "records": [1]}
    dry = bank.post(f"{MODEL}/dry-run-refresh")
    assert "+The kiln: Mondays." in dry["diff"]
    assert bank.get(MODEL)["content"] == model["content"]
    refresh(bank)
    assert [entry["previous_content"] for entry in bank.get(f"{MODEL}/history")] == [model["content"]]
    assert bank.patch(MODEL, name="Pottery")["content"].startswith("The kiln: Mondays.")
    assert bank.post(f"{MODEL}/clear")["content"] == ""
    bank.delete(MODEL)
    bank.get(MODEL, 404)


@pytest.mark.parametrize(
    "act",
    [
        lambda bank, named: bank.post(f"/memories/{named}/correct", text="The kiln is fired on Fridays."),
        lambda bank, named: bank.patch(f"/memories/{named}", text="The kiln is fired on Fridays."),
        lambda bank, named: bank.patch(f"/memories/{named}", state="invalidated"),
    ],
    ids=["correct", "edit", "invalidate"],
)
def test_a_changed_memory_takes_the_model_out_of_service_until_it_is_refreshed(bank, llm, make, act):
    make()
    act(bank, bank.fact("kiln")["id"])
    model = bank.get(MODEL)
    assert (model["content"], model["reflect_response"], model["out_of_service"]) == ("", None, True)
    steps = {step["name"]: step["passed"] for step in bank.post("/verify")["steps"]}
    assert steps["No mental model in service uses it"]
    llm.script["reflect"] = {"answer": "The kiln is fired on Fridays.", "records": [1]}
    refresh(bank)
    assert not bank.get(MODEL)["out_of_service"]
    assert "Monday" not in json.dumps(bank.get(MODEL))


def test_verify_fails_while_a_model_says_what_must_be_gone(bank, make):
    make()
    steps = bank.post("/verify", gone=["Firing day"])["steps"]
    assert [step["name"] for step in steps if not step["passed"]] == ["No mental model in service uses it"]


@pytest.mark.parametrize(
    "act",
    [
        lambda bank: bank.post("/erase", text="fired on Mondays"),
        lambda bank: bank.post("/erase", memory_id=bank.fact("kiln")["id"]),
        lambda bank: bank.post("/erase", document_id="notes"),
        lambda bank: bank.post("/erase", text="Firing day"),
        lambda bank: bank.delete("/documents/notes"),
        lambda bank: bank.delete("/memories"),
    ],
    ids=["text", "memory", "document", "its own words", "delete", "clear"],
)
def test_erasing_leaves_no_rewording_in_a_model_or_its_history(bank, llm, make, act):
    make()
    llm.script["reflect"] = {"answer": f"{SAYS} So it is.", "records": [1]}
    refresh(bank)
    act(bank)
    assert "Monday" not in json.dumps([bank.get(MODEL), bank.get(f"{MODEL}/history")])


def test_a_model_expires_with_its_memories(bank, make):
    make()
    bank.patch(f"/memories/{bank.fact('kiln')['id']}", stage="process")
    refresh(bank)
    assert bank.get(MODEL)["content"]
    bank.clock.advance(days=8)
    assert bank.get(MODEL)["out_of_service"]


def test_a_model_follows_the_lifetime_of_its_own_memories_alone(bank, make):
    make()
    bank.patch(f"/memories/{bank.fact('kiln')['id']}", stage="process")
    refresh(bank)
    bank.configure(reference_lifetime_days=1)
    bank.clock.advance(days=3)
    assert not bank.get(MODEL)["out_of_service"]
    bank.configure(process_lifetime_days=2)
    assert bank.get(MODEL)["out_of_service"]


def test_a_refresh_that_is_cancelled_while_it_waits_never_calls_the_llm(bank, llm, make, rest, services):
    make()
    with patch.object(services.llm_worker, "_claim", lambda _: None):
        bank.delete(f"/operations/{bank.post(f'{MODEL}/refresh')['operation_id']}")
    rest(hours=1)
    assert len(llm.of("reflect")) == 1


def test_a_tagged_model_reads_only_its_tags(bank, llm, make):
    bank.say("The kiln is fired to 1240 degrees.", tags=["user:a"])
    model = make(tags=["user:a"])
    assert [record["text"] for record in llm.of("reflect")[0].material["records"]] == [
        "The kiln is fired to 1240 degrees."
    ]
    bank.say("The kiln room is locked at night.")
    assert (model["is_stale"], bank.get(MODEL)["is_stale"]) == (False, False)


def test_a_model_stops_serving_a_memory_that_has_lost_its_tag(bank, make):
    bank.say("The kiln is fired to 1240 degrees.", tags=["public"], document_id="heat")
    assert make(tags=["public"])["content"]
    bank.patch("/documents/heat", tags=["private"])
    assert bank.get(MODEL)["content"] == ""


def test_reflect_uses_a_model_only_if_the_reader_may_see_all_under_it(bank, llm, make):
    bank.say("The kiln is fired by Wanda.", tags=["user:a"])
    make()

    def used(**options):
        reply = bank.post("/reflect", query="When is the kiln fired?", include={"facts": {}}, **options)
        return [model["id"] for model in reply["based_on"]["mental_models"]]

    assert used() == ["studio"]
    assert used(tags=["user:b"]) == used(exclude_mental_models=True) == used(exclude_mental_model_ids=["studio"]) == []


@pytest.mark.parametrize(
    "trigger",
    [{"refresh_cron": "0 14 * * *"}, {"refresh_after_consolidation": True, "min_refresh_interval_seconds": 7000}],
)
def test_a_trigger_refreshes_a_stale_model_when_it_is_time(bank, llm, make, rest, trigger):
    make(trigger=trigger)
    bank.say("The kiln room is locked at night.")
    let_schedule_run(rest, hours=1)
    assert bank.get(MODEL)["is_stale"]
    let_schedule_run(rest, hours=1.5)
    assert not bank.get(MODEL)["is_stale"]
    let_schedule_run(rest, days=2)
    assert len(llm.of("reflect")) == 2


@pytest.mark.slow
def test_a_refresh_that_keeps_failing_is_not_queued_afresh_all_night(bank, llm, make, rest):
    before = make(trigger={"refresh_cron": "* * * * *"})
    llm.script["reflect"] = refused(500, "oops")
    bank.say("The kiln room is locked at night.")
    for hours in (1, 1, 1, 1, 30):
        let_schedule_run(rest, hours=hours)
    assert len(llm.of("reflect")) == 1 + 3
    model = bank.get(MODEL)
    assert model["content"] == before["content"]
    assert "error of its own" in model["last_refresh_error"]


@pytest.mark.settings(llm_url=None, llm_model=None)
def test_with_no_llm_the_records_are_the_content(make):
    assert make()["content"].startswith(f"The closest records:\n- {KILN}")


@pytest.mark.parametrize(
    "trigger",
    [
        {"refresh_cron": "every day"},
        {"refresh_cron": "* * * * * *"},
        {"refresh_cron": "* * * * *", "refresh_after_consolidation": True},
        {"tag_groups": [{"and": 7}]},
    ],
)
def test_a_bad_trigger_is_refused(bank, trigger):
    bank.post("/mental-models", 422, name="Studio", source_query="When?", trigger=trigger)
