"""Lifetimes and labels."""

import pytest

PASSING = "I'm staying at my sister's flat this week."
FOR_WEEKS = "The parcel's tracking number is LX482913."


@pytest.mark.parametrize(("text", "stage", "days"), [(PASSING, "process", 7), (FOR_WEEKS, "reference", 30)])
def test_it_leaves_recall_when_its_time_is_up_with_no_sweep(bank, text, stage, days):
    bank.say(text)
    assert bank.memories()[0]["stage"] == stage
    bank.clock.advance(days=days - 1)
    assert len(bank.recall(text)) == 1
    bank.clock.advance(days=2)
    assert bank.recall(text) == bank.facts() == []
    assert [(m["status"], m["invalidation_reason"]) for m in bank.memories(state="invalidated")] == [("expired",) * 2]


def test_the_lifetime_counts_from_when_it_was_last_said(bank):
    bank.say(FOR_WEEKS, days_ago=45)
    assert bank.facts() == []
    bank.say(FOR_WEEKS, days_ago=29)
    assert bank.facts() == bank.facts(state="all") == [FOR_WEEKS]
    bank.clock.advance(days=2)
    assert bank.facts() == []


def test_restoring_starts_it_afresh_and_pinning_stops_it(bank):
    bank.say(FOR_WEEKS, days_ago=45)
    path = f"/memories/{bank.fact('LX482913')['id']}"
    assert bank.patch(path, state="valid")["expires_at"].startswith("2026-07-17")
    bank.patch(path, pinned=True)
    bank.clock.advance(days=900)
    assert bank.recall("tracking number") == [FOR_WEEKS]


def test_a_banks_lifetime_applies_to_what_it_already_holds(bank):
    bank.say(FOR_WEEKS, days_ago=45)
    bank.configure(reference_lifetime_days=60)
    assert bank.recall("tracking number") == [FOR_WEEKS]


def test_tags_never_make_it_permanent_and_contradictory_ones_draw_a_warning(bank):
    reply = bank.say(FOR_WEEKS, days_ago=45, tags=["permanent", "ephemeral"])
    assert "contradict" in reply["warnings"][0]
    assert bank.facts() == []


@pytest.mark.parametrize("match", ["any", "all", "any_strict", "all_strict"])
def test_labels_filter_like_tags(bank, match):
    bank.say(FOR_WEEKS)
    bank.say("The parcel locker is next to our front door.")
    only = {"tags": ["stage:reference"], "tags_match": match}
    assert bank.recall("parcel", **only) == bank.facts(**only) == [FOR_WEEKS]
    assert len(bank.facts(tags_match="exact")) == 2


def test_a_bank_sets_its_own_topics_in_the_short_form_without_the_wrapper(bank):
    bank.patch("/config", entity_labels={"topic": ["gardening", "finance"]})
    bank.say("I grow tomatoes and roses in the garden.")
    bank.say("My savings are in an index fund at the bank.")
    assert [memory["topic"] for memory in bank.memories()] == ["gardening", "finance"]


def test_a_mission_is_said_to_need_an_llm(bank):
    [warning] = bank.configure(retain_mission="Keep only decisions.")["warnings"]
    assert "LLM" in warning
    assert bank.get("/stats")["warnings"] == [warning]


BOOKING = "My booking reference for the ferry on 20 December 2026 is QX4471."


def test_a_plan_lasts_until_after_its_date(bank):
    bank.say(BOOKING)
    assert bank.memories()[0]["stage"] == "reference"
    bank.clock.advance(days=186)
    assert bank.facts() == [BOOKING]
    bank.clock.advance(days=3)
    assert bank.facts() == []


@pytest.mark.parametrize("how", ["correct", "edit"])
def test_so_does_a_correction(bank, how):
    bank.say(FOR_WEEKS)
    path = f"/memories/{bank.fact('LX482913')['id']}"
    bank.post(f"{path}/correct", text=BOOKING) if how == "correct" else bank.patch(path, text=BOOKING)
    bank.clock.advance(days=186)
    assert bank.facts() == [BOOKING]
