"""One cleaning mends what release 0.1.0 stored."""

from pathlib import Path

import pytest

from tests.audit.test_clean import PASSWORD, clean, stored
from tests.curate.support import tamper

JUNK = ("1 MB", "hover state", "basket icon", "banner")
DELIVERIES = "I deliver to the cafes on Tuesdays."


@pytest.fixture
def upgraded(memsift, bank):
    memsift("import", Path(__file__).with_name("earlier_release.zip"))
    return bank


def holding(bank, words):
    return [text for text in bank.facts() if words in text]


def test_junk_goes_fragments_are_rewritten_and_what_was_wrongly_replaced_returns(memsift, upgraded):
    sesame, fragment = upgraded.fact("sesame"), upgraded.fact("16:00")
    assert DELIVERIES not in upgraded.facts()

    cleaning = clean(memsift)

    assert [text for words in JUNK for text in holding(upgraded, words)] == []
    [rewritten] = holding(upgraded, "16:00")
    assert "cutoff" in rewritten
    assert upgraded.get(f"/memories/{fragment['id']}")["superseded_by"] == upgraded.fact(rewritten)["id"]
    assert [each["text"] for each in cleaning["changes"]["returned"]["examples"]] == [DELIVERIES]
    assert upgraded.recall("which day do I deliver to the cafes?") == [DELIVERIES]
    assert (upgraded.fact("sesame")["id"], upgraded.fact("sesame")["status"]) == (sesame["id"], "valid")


def test_status_says_that_it_is_worth_running_until_it_has_run(memsift, upgraded):
    assert "memsift clean" in memsift("status").err
    clean(memsift)
    assert "memsift clean" not in memsift("status").err
    assert not any(each["count"] for each in upgraded.post("/clean")["changes"].values())


def test_a_bank_that_this_release_filled_needs_no_second_reading(memsift, bank):
    bank.chat(("user", "My daughter Elin is allergic to sesame."))

    assert "memsift clean" not in memsift("status").err
    assert bank.post("/clean")["changes"]["sources"]["count"] == 0


def test_one_undo_takes_it_back_and_it_can_be_run_again(memsift, upgraded):
    before = stored(upgraded)
    clean(memsift)
    mended = upgraded.facts()

    memsift("undo")
    assert stored(upgraded) == before
    assert "memsift clean" in memsift("status").err
    clean(memsift)
    assert upgraded.facts() == mended


def test_every_ruling_pin_and_edit_is_kept(memsift, upgraded):
    edited = "Orders close at 17:00."
    memsift("pin", upgraded.fact("basket icon")["id"])
    upgraded.patch(f"/memories/{upgraded.fact('16:00')['id']}", text=edited)
    memsift("invalidate", upgraded.fact("Mollie")["id"])

    clean(memsift)

    assert holding(upgraded, "basket icon")
    assert edited in upgraded.facts()
    assert holding(upgraded, "16:00") == holding(upgraded, "Mollie") == []


def test_what_is_spared_is_neither_rewritten_nor_added(upgraded):
    plan = upgraded.post("/clean")
    fragment, [added] = upgraded.fact("16:00"), plan["changes"]["returned"]["examples"]

    upgraded.post("/clean", confirm=plan["confirm"], spared=[fragment["id"], added["id"]])

    assert holding(upgraded, "16:00") == [fragment["text"]]
    assert DELIVERIES not in upgraded.facts()


def test_a_secret_in_an_old_source_reaches_no_new_memory(memsift, upgraded, services):
    said = f"the till's password is {PASSWORD}"
    for table in ("passages", "parts"):
        tamper(services, f"UPDATE {table} SET text = replace(text, 'I run a bakery in Ludlow', ?)", said)

    assert PASSWORD not in memsift("clean", "--all").out
    clean(memsift)
    assert PASSWORD not in str(upgraded.memories(state="all"))


def test_the_audit_does_not_call_such_a_bank_useful(upgraded):
    report = upgraded.post("/audit")
    found = {finding["name"]: finding for finding in report["findings"]}

    assert report["shares"]["useful"] < report["total"] / 2
    assert "estimate" in report["basis"]
    assert any("16:00" in each["text"] for each in found["fragment"]["examples"])
    assert [each["text"] for each in found["wrongly_replaced"]["examples"]] == [DELIVERIES]


def test_the_sources_of_rewritten_memories_are_not_marked_as_wrong(memsift, upgraded):
    clean(memsift)

    found = memsift("search", "16:00").out
    assert "16:00" in found
    assert "replaced" not in found


def test_a_correction_is_not_taken_for_an_earlier_releases_source(bank):
    bank.say("The office is in Porto.")
    bank.post(f"/memories/{bank.fact('Porto')['id']}/correct", text="The office is in Braga.")

    assert bank.http.get("/v1/default/status").json()["banks_to_clean"] == []
