"""A correction is verified by the value that changed, in whatever memory that value stands."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import Bank

OLD_VALUE = "No other memory carries the old value"
CASES = {
    "port": ("The staging DB port is 5433.", "To reach staging Postgres, connect on port 5433.", "5433", "6432"),
    "cause": (
        "Uploads failed because the proxy allowed only 12 MB.",
        "Big uploads have to be split into parts under 12 MB.",
        "12",
        "64",
    ),
    "name": (
        "Tamsin approves the invoices.",
        "Send each new invoice to Tamsin for approval by Friday.",
        "Tamsin",
        "Idris",
    ),
    "Chinese": ("测试库的端口是5433。", "连测试环境的 Postgres 要加上 -p 5433 参数。", "5433", "6432"),
}


def failed(bank, **request):
    return {step["name"]: step["failures"] for step in bank.post("/verify", **request)["steps"] if not step["passed"]}


def stored(bank, *texts):
    """As they are, so that no merge decides what there is to find."""
    bank.configure(retain_extraction_mode="chunks")
    for text in texts:
        bank.say(text)
    return [memory["id"] for memory in bank.memories()]


@pytest.mark.parametrize(("first", "second", "old", "new"), CASES.values(), ids=CASES)
def test_another_memory_with_the_old_value_fails_it_until_it_is_mended(bank, first, second, old, new):
    one, other = stored(bank, first, second)
    path, text = f"/memories/{one}/correct", first.replace(old, new)
    offered = [{"id": other, "text": second, "mended_text": second.replace(old, new)}]
    assert bank.post(path, text=text, preview=True) == {"stale": offered}

    assert bank.post(path, text=text)["stale"] == offered
    assert failed(bank)[OLD_VALUE] == [f"{other}: {second}"]

    bank.post("/undo")
    assert bank.post(path, text=text, mend=True)["mended"] == offered
    assert failed(bank) == {}
    assert sorted(bank.facts()) == sorted([text, second.replace(old, new)])

    bank.post("/undo")
    assert bank.facts() == [first, second]


def test_the_same_number_elsewhere_is_left_alone(bank):
    one, *_ = stored(bank, "The upload timeout is 30s.", "30 people came to the picnic.", "The upload cap is 300 MB.")
    bank.say("The upload timeout is 30s.", metadata={"user_id": "ines"})
    assert bank.post(f"/memories/{one}/correct", text="The upload timeout is 45s.", mend=True)["mended"] == []
    assert failed(bank) == {}


def test_a_person_may_say_that_a_memory_with_the_old_value_is_right(bank):
    one, other = stored(bank, "The staging DB port is 5433.", "The archive listens on port 5433.")
    bank.post(f"/memories/{one}/correct", text="The staging DB port is 6432.")
    assert OLD_VALUE in failed(bank)
    assert failed(bank, neighbours=[other]) == {}


def test_an_edit_is_verified_by_its_value_too(bank):
    one, other = stored(bank, *CASES["port"][:2])
    bank.patch(f"/memories/{one}", text="The staging DB port is 6432.")
    assert other in failed(bank)[OLD_VALUE][0]


def test_only_a_memory_that_carries_the_value_can_be_mended(bank):
    one, other = stored(bank, "The staging DB port is 5433.", "The kiln is electric.")
    bank.post(f"/memories/{one}/correct", 409, text="The staging DB port is 6432.", mend=[other])
    assert bank.facts() == ["The staging DB port is 5433.", "The kiln is electric."]


def test_a_restored_memory_is_not_verified_beside_its_correction(bank):
    [one] = stored(bank, "My dentist is in Leith.")
    new = bank.post(f"/memories/{one}/correct", text="My dentist is in Portobello.")
    restored = bank.patch(f"/memories/{one}", state="valid")
    assert failed(bank)[OLD_VALUE] == [f"{new['id']}: My dentist is in Portobello."]
    bank.patch(f"/memories/{new['id']}", state="invalidated")
    assert failed(bank, action_id=restored["action_id"]) == {}


SUBJECTS = ("wiki", "mailer")
WORDINGS = (
    "The {} port is {}.",
    "To reach the {}, connect on port {}.",
    "{} 的端口是{}。",
    "Firewall rule for the {}: **{}**/tcp.",
)
STEPS = st.tuples(
    st.sampled_from(["retain", "retain", "correct", "mend", "erase"]),
    st.sampled_from(SUBJECTS),
    st.sampled_from(WORDINGS),
    st.sampled_from(["7411", "8622", "9533"]),
)


def served(bank, subject):
    """What each door gives of the memories."""
    question = f"which port does the {subject} use?"
    briefing = bank.post("/agent/briefing", message=question, known={})["memories"]
    given = [*bank.memories(), *bank.results(question), *briefing, *bank.get("/agent/preferences")["memories"]]
    return " ".join([*(each["text"] for each in given), bank.post("/reflect", query=question)["text"]])


@pytest.mark.slow
def test_a_passed_verification_means_that_no_door_gives_the_old_value(http, clock):
    passed = []

    @settings(max_examples=12, suppress_health_check=list(HealthCheck))
    @given(st.lists(STEPS, min_size=4, max_size=7))
    def run(steps):
        bank = Bank(http, clock, f"b{clock():%M%S%f}").create()
        bank.say(WORDINGS[0].format(SUBJECTS[0], "7411"))
        for verb, subject, wording, value in steps:
            found = next((each for each in bank.memories(q=subject) if each["fact_type"] != "observation"), None)
            old = found and next(each for each in ("7411", "8622", "9533") if each in found["text"])
            if verb == "retain" or old in (None, value):
                bank.say(wording.format(subject, value))
                continue
            if verb == "erase":
                bank.post("/erase", text=old)
            else:
                bank.post(f"/memories/{found['id']}/correct", text=wording.format(subject, value), mend=verb == "mend")
            if bank.post("/verify")["passed"]:
                passed.append(verb)
                assert old not in served(bank, subject)

    run()
    assert set(passed) == {"correct", "mend", "erase"}
