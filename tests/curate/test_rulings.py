"""A person's ruling outlives its source, and what is derived follows its facts at once."""

import pytest

from tests.curate.support import (
    ACCOUNTANT,
    CAUSE,
    FIX,
    LEEDS,
    REWORDED,
    WAREHOUSE,
    WHERE,
    change,
    company,
    correct,
    debugging,
    idle_worker,
    invalidate,
    on_disk,
    recalled,
    reprocess,
    status,
)

TUNNEL = "Why did the SSH tunnel fail?"
RULINGS = {
    "invalidate": invalidate,
    "edit": lambda bank, memory: change(bank, memory, text=LEEDS),
    "correct": lambda bank, memory: correct(bank, memory, LEEDS),
}
COMEBACKS = {
    "reprocess": lambda bank: reprocess(bank, "company"),
    "resend": lambda bank: bank.say(f"{WAREHOUSE} {ACCOUNTANT}", document_id="company"),
    "changed document": lambda bank: bank.say(f"{WAREHOUSE} {ACCOUNTANT} We sell kites.", document_id="company"),
    "reworded document": lambda bank: bank.say(f"{REWORDED} {ACCOUNTANT}", document_id="company"),
    "older copy": lambda bank: bank.say(WAREHOUSE, days_ago=30, document_id="imported"),
    "consolidation": lambda bank: (bank.post("/consolidate"), bank.settle()),
    "assistant": lambda bank: bank.chat(("user", WHERE), ("assistant", f"{WAREHOUSE} {REWORDED}")),
}


@pytest.mark.parametrize("ruling", RULINGS)
def test_a_ruling_survives_every_way_of_coming_back(bank, ruling):
    RULINGS[ruling](bank, company(bank))
    for name, comeback in COMEBACKS.items():
        comeback(bank)
        assert "Swindon" not in recalled(bank, WHERE) + str(bank.facts()), name
        assert (LEEDS in bank.recall(WHERE)) == (ruling != "invalidate"), name
        assert ACCOUNTANT in bank.facts(), name


def test_a_ruling_holds_in_the_other_script(bank):
    bank.say("我们的仓库在苏州。", days_ago=3, document_id="company")
    invalidate(bank, bank.fact("苏州"))
    bank.say("我們的倉庫在蘇州。", document_id="company")
    assert bank.facts() == []


def test_a_claim_that_one_version_drops_stays_out_of_the_next_in_other_words(bank, services):
    invalidate(bank, company(bank))
    bank.say(ACCOUNTANT, document_id="company")
    bank.say(f"{REWORDED} {ACCOUNTANT}", document_id="company")
    assert bank.facts() == [ACCOUNTANT]
    bank.delete("/documents/company")
    assert bank.post("/erase", text="Swindon", preview=True)["rows"] == {}


def test_the_assistant_cannot_bring_back_its_own_conclusion_in_other_words(bank):
    debugging(bank)
    invalidate(bank, bank.fact("root cause"))
    reworded = "The root cause was that PermitTunnel was disabled in the sshd config."
    bank.chat(("user", "The SSH tunnel is failing with an error again."), ("assistant", reworded), document_id="later")
    assert bank.facts(q="root cause") == []
    assert "ruled" in bank.get("/documents/later/chunks")["items"][1]["left_out"]


def test_only_the_user_saying_it_afresh_reopens_it(bank):
    invalidate(bank, company(bank))
    bank.say(WAREHOUSE)
    assert bank.recall(WHERE)[0] == WAREHOUSE


def test_a_ruling_does_not_bind_another_owner(bank):
    invalidate(bank, company(bank, metadata={"user_id": "ana"}))
    bank.say(WAREHOUSE, days_ago=30, metadata={"user_id": "bo"})
    assert bank.recall(WHERE, owner="bo") == [WAREHOUSE]


@pytest.mark.parametrize("ruling", RULINGS)
def test_sources_and_recalled_chunks_mark_the_words_that_were_ruled_wrong(bank, ruling):
    RULINGS[ruling](bank, company(bank))
    [found] = bank.post("/sources/search", query="Swindon")["results"]
    chunks = bank.post("/memories/recall", query="Who is our accountant?", include={"chunks": {}})["chunks"]
    for text in (found["chunk_text"], chunks[found["chunk_id"]]["text"]):
        assert text.startswith(f"{WAREHOUSE} [ruled wrong: ")
        assert text.endswith(f"] {ACCOUNTANT}")


def test_an_observation_follows_its_facts_with_no_background_work(bank, services):
    debugging(bank)
    cause = bank.fact("root cause")
    with idle_worker(services):
        invalidate(bank, cause)
        assert bank.memories(type="observation") == []
        assert "root cause" not in recalled(bank, TUNNEL)
        bank.post("/undo")
        assert CAUSE in bank.recall(TUNNEL, types=["observation"])[0]
        for act in (lambda text: change(bank, cause, text=text), lambda text: correct(bank, cause, text)):
            act("The root cause was an expired host key.")
            [observation] = bank.memories(type="observation")
            assert "expired host key" in observation["text"]
            assert CAUSE not in recalled(bank, TUNNEL)
            bank.post("/undo")


def test_an_observation_is_cleared_rather_than_edited_and_its_facts_stay(bank):
    observation = debugging(bank)
    change(bank, observation, text="Something else.", status=400)
    assert bank.delete(f"/memories/{observation['id']}/observations") == {"deleted_count": 1}
    assert (bank.memories(type="observation"), bank.facts()) == ([], [CAUSE, FIX])


def test_deleting_a_document_takes_its_observations(bank):
    debugging(bank)
    assert bank.delete("/documents/ssh")["memory_units_deleted"] == 2
    assert (bank.memories(state="all"), recalled(bank, TUNNEL)) == ([], "")


def test_deleting_a_document_keeps_a_fact_that_has_other_evidence(bank):
    memory = company(bank)
    bank.say(REWORDED, document_id="memo")
    bank.delete("/documents/company")
    [kept] = bank.memories(state="all")
    assert (kept["id"], kept["text"], kept["document_id"]) == (memory["id"], REWORDED, "memo")


def test_a_replaced_fact_holds_again_when_its_successor_loses_its_evidence(bank):
    old = company(bank)
    bank.say(LEEDS, document_id="memo")
    assert status(bank, old) == "superseded"
    bank.delete("/documents/memo")
    assert status(bank, old) == "valid"


def test_a_corrected_fact_stays_out_when_its_correction_is_deleted(bank):
    old = company(bank)
    bank.delete(f"/documents/{correct(bank, old, LEEDS)['document_id']}")
    assert bank.facts() == [ACCOUNTANT]


def test_a_tag_filter_covers_the_facts_under_an_observation(bank):
    bank.chat(("user", "The SSH tunnel keeps failing with an error."))
    for text, tag in ((CAUSE, "private"), (FIX, "shared")):
        bank.say(text, document_id="chat", update_mode="append", tags=[tag])
    assert bank.memories(type="observation")
    include = {"source_facts": {}, "chunks": {}}
    reply = bank.post(
        "/memories/recall", query="PermitTunnel", tags=["shared"], tags_match="all_strict", include=include
    )
    assert FIX in str(reply)
    assert "root cause" not in str(reply)


def test_a_key_with_no_familiar_prefix_never_reaches_a_file_or_a_log(bank, settings, caplog):
    caplog.set_level("DEBUG")
    key = "q7Zp2Lx9Vb4Nc8Rt1Yw6Hs3Kd5Jf0Ga"
    bank.chat(("user", f'Here is my config:\n```yaml\nprovider: acme\napi_key: "{key}"\n```'))
    stored = on_disk(settings)
    assert "provider: acme" in stored
    assert key.lower() not in stored + caplog.text.lower()
