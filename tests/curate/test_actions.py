"""Each action on one memory, its history, and taking it back."""

from uuid import uuid4

import pytest

from memsift.curate import upkeep
from memsift.retain.journal import Journal
from tests.curate.support import (
    ACCOUNTANT,
    CAUSE,
    FIX,
    LEEDS,
    WAREHOUSE,
    WHERE,
    change,
    company,
    correct,
    debugging,
    dump,
    invalidate,
    recalled,
    reprocess,
    status,
)
from tests.support import Bank


def test_why_names_the_source_its_speaker_the_history_and_the_recalls(bank):
    bank.chat(("user", "Mei: I am allergic to peanuts."), days_ago=3)
    old = bank.fact("peanuts")
    bank.recall("peanuts allergy")
    new = correct(bank, old, "Mei is allergic to cashews.", reason="tested again")

    account = bank.get(f"/memories/{old['id']}/why")
    [passage] = account["sources"]
    assert (passage["speaker"], passage["role"], passage["said_at"][:10]) == ("Mei", "user", "2026-06-14")
    assert account["recall_count"] == 1
    assert account["replaced_by"]["id"] == new["id"]
    assert [(entry["action"], entry["reason"]) for entry in account["history"]][-1] == ("correct", "tested again")
    assert [memory["id"] for memory in bank.get(f"/memories/{new['id']}/why")["replaced"]] == [old["id"]]


@pytest.mark.slow
def test_why_shows_the_episode_what_was_tried_and_the_observation(bank):
    observation = debugging(bank)
    account = bank.get(f"/memories/{bank.fact('restarting')['id']}/why")
    assert "SSH tunnel" in account["episode"]["problem"]
    assert any("firewall" in passage["chunk_text"] for passage in account["episode"]["tried"])
    assert [each["id"] for each in account["observations"]] == [observation["id"]]
    assert [fact["text"] for fact in bank.get(f"/memories/{observation['id']}/why")["facts"]] == [CAUSE, FIX]


def test_why_hides_another_owners_memory(bank):
    memory = company(bank, metadata={"user_id": "ana"})
    bank.say("I play the oboe.", metadata={"user_id": "bo"})
    bank.get(f"/memories/{memory['id']}/why", 404, owner="bo")


def test_an_edit_keeps_the_id_and_records_who_when_why_before_and_after(bank, http):
    memory = company(bank)
    http.headers["X-Memsift-Actor"] = "ana"
    assert change(bank, memory, text=LEEDS, reason="misheard")["id"] == memory["id"]
    [entry] = bank.get(f"/memories/{memory['id']}/history")
    assert (entry["actor"], entry["reason"], entry["changed_at"][:10]) == ("ana", "misheard", "2026-06-17")
    assert (entry["before"]["text"], entry["after"]["text"]) == (WAREHOUSE, LEEDS)
    assert bank.recall(WHERE)[0] == LEEDS


def test_a_correction_is_a_new_fact_and_the_old_one_held_until_then(bank, clock):
    old = company(bank)
    new = correct(bank, old, LEEDS)
    assert new["id"] != old["id"]
    assert status(bank, old) == "superseded"
    assert "Swindon" not in recalled(bank, WHERE)
    assert bank.recall(WHERE, as_of=clock.ago(days=5))[0] == WAREHOUSE


def test_invalidate_and_restore_each_keep_their_reason(bank):
    memory = company(bank)
    assert invalidate(bank, memory, reason="sold")["invalidation_reason"] == "sold"
    assert "Swindon" not in recalled(bank, WHERE)
    change(bank, memory, state="valid", reason="the sale fell through")
    assert bank.recall(WHERE)[0] == WAREHOUSE
    assert [each["reason"] for each in bank.get(f"/memories/{memory['id']}/history")] == [
        "sold",
        "the sale fell through",
    ]


def test_restoring_a_corrected_fact_asks_which_of_the_two_holds(bank):
    old = company(bank)
    new = correct(bank, old, LEEDS)
    change(bank, old, state="valid")
    [item] = bank.get("/review")["items"]
    assert (item["question"], item["memory"]["id"], item["other"]["id"]) == ("conflict", old["id"], new["id"])


def test_invalidating_a_successor_leaves_the_old_fact_retired_and_asks(bank):
    old = company(bank)
    invalidate(bank, correct(bank, old, LEEDS))
    assert status(bank, old) == "superseded"
    assert [item["question"] for item in bank.get("/review")["items"]] == ["reinstate"]
    bank.post("/undo")
    assert bank.get("/review")["items"] == []


def test_a_pinned_memory_never_expires(bank, clock):
    memory = company(bank)
    change(bank, memory, stage="process", pinned=True)
    clock.advance(days=60)
    assert status(bank, memory) == "valid"
    change(bank, memory, pinned=False)
    clock.advance(days=8)
    assert status(bank, memory) == "expired"
    assert change(bank, memory, state="valid")["status"] == "valid"


def test_a_promoted_passage_outlives_reprocessing_and_can_be_promoted_again_after_undo(bank):
    bank.chat(("tool", "nginx version: 1.27.4"))
    [passage] = bank.get("/documents/chat/chunks")["items"]
    assert passage["left_out"]
    bank.post("/memories/promote", 400, chunk_id=passage["chunk_id"], text="apache")
    bank.post("/memories/promote", chunk_id=passage["chunk_id"])
    reprocess(bank, "chat")
    assert bank.facts() == ["nginx version: 1.27.4"]
    bank.post("/undo")
    assert bank.facts() == []
    assert bank.post("/memories/promote", chunk_id=passage["chunk_id"])["status"] == "valid"


def test_a_secret_typed_into_a_correction_is_masked(bank):
    token = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"
    edited = change(bank, company(bank), text=f"The token is {token}.", reason=f"it is {token}", entities=[token])
    assert token not in str(bank.get(f"/memories/{edited['id']}/why"))


@pytest.mark.parametrize(
    ("method", "path", "body", "code"),
    [
        ("PATCH", "/memories/{unknown}", {"text": LEEDS}, 404),
        ("POST", "/memories/{unknown}/correct", {"text": LEEDS}, 404),
        ("DELETE", "/memories/{unknown}", None, 404),
        ("DELETE", "/memories/{unknown}/observations", None, 404),
        ("DELETE", "/documents/{unknown}", None, 404),
        ("POST", "/memories/promote", {"chunk_id": "home_company_9"}, 404),
        ("POST", "/undo", {"action_id": "nothing"}, 404),
        ("POST", "/undo", {}, 409),
        ("PATCH", "/memories/{prefix}", {"text": LEEDS}, 400),
        ("PATCH", "/memories/{id}", {}, 422),
        ("PATCH", "/memories/{id}", {"text": "  "}, 400),
        ("PATCH", "/memories/{id}", {"text": LEEDS, "topic": "no such topic"}, 400),
        ("PATCH", "/memories/{id}", {"text": LEEDS, "occurred_start": "soon"}, 400),
        ("PATCH", "/memories/{id}", {"text": LEEDS, "if_updated_at": "2020-01-01T00:00:00Z"}, 409),
        ("POST", "/memories/{id}/correct", {"text": WAREHOUSE.upper()}, 400),
        ("POST", "/memories/bulk", {"action": "invalidate", "confirm": "guess"}, 409),
        ("POST", "/erase", {}, 400),
        ("POST", "/erase", {"text": "a"}, 400),
        ("POST", "/erase", {"text": "Swindon", "document_id": "company"}, 400),
        ("POST", "/erase", {"document_id": "nothing"}, 404),
    ],
)
def test_a_refused_action_changes_nothing(bank, services, method, path, body, code):
    memory = company(bank)
    before = dump(services)
    bank.call(method, path.format(unknown=uuid4(), id=memory["id"], prefix=memory["id"][:7]), body, code)
    assert dump(services) == before


def test_an_action_that_fails_at_its_last_step_changes_nothing(bank, services, monkeypatch):
    memory = company(bank)
    before = dump(services)
    monkeypatch.setattr(Journal, "consolidate", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        correct(bank, memory, LEEDS)
    assert dump(services) == before


def test_the_second_of_two_edits_from_the_same_reading_is_stale(bank):
    memory = company(bank)
    change(bank, memory, text=LEEDS, if_updated_at=memory["updated_at"])
    change(bank, memory, text="Our warehouse is in Hull.", if_updated_at=memory["updated_at"], status=409)
    assert bank.facts(q="warehouse") == [LEEDS]


@pytest.mark.parametrize(
    "act",
    [invalidate, lambda *on: change(*on, text=LEEDS), lambda *on: correct(*on, LEEDS)],
    ids=["invalidate", "edit", "correct"],
)
def test_undo_takes_back_the_change_and_its_ruling(bank, act):
    act(bank, company(bank))
    bank.post("/undo")
    assert sorted(bank.facts()) == [ACCOUNTANT, WAREHOUSE]
    assert "ruled wrong" not in str(bank.post("/sources/search", query="Swindon"))
    bank.post("/undo", 409)


def test_undo_goes_back_one_action_at_a_time_and_refuses_to_skip_a_later_change(bank):
    memory = company(bank)
    first = change(bank, memory, text=LEEDS)
    change(bank, memory, text="Our warehouse is in Hull.")
    bank.post("/undo", 409, action_id=first["action_id"])
    for expected in (LEEDS, WAREHOUSE):
        bank.post("/undo")
        assert bank.facts(q="warehouse") == [expected]


def test_undo_leaves_open_a_question_that_the_action_had_nothing_to_do_with(bank):
    old = company(bank)
    correct(bank, old, LEEDS)
    change(bank, old, state="valid")
    change(bank, old, pinned=True)
    bank.post("/undo")
    assert bank.get("/review")["total"] == 1
    invalidate(bank, old)
    assert bank.get("/review")["total"] == 0
    bank.post("/undo")
    assert bank.get("/review")["total"] == 1


def test_undo_just_after_an_erase_does_not_reach_for_an_earlier_correction(bank):
    memory = company(bank)
    action_id = invalidate(bank, memory)["action_id"]
    bank.post("/erase", text="Perpetua")
    assert "cannot be undone" in bank.post("/undo", 409)["detail"]
    assert status(bank, memory) == "invalidated"
    bank.post("/undo", action_id=action_id)
    assert bank.facts() == [WAREHOUSE]


def test_bulk_previews_then_backs_up_then_acts_as_one_batch(bank, http):
    company(bank)
    bank.say("I play the oboe.")

    def bulk(status=200, **body):
        return bank.call("POST", "/memories/bulk", {"action": "invalidate", **body}, status, document_id="company")

    plan = bulk()
    assert (plan["count"], plan["action_id"], len(bank.facts())) == (2, None, 3)
    bulk(confirm=plan["confirm"])
    assert bank.facts() == ["I play the oboe."]
    assert "bulk" in [backup["occasion"] for backup in http.get("/v1/default/backups").json()["items"]]
    assert bank.post("/undo")["count"] == 2
    invalidate(bank, bank.fact("Swindon"))
    bulk(409, confirm=plan["confirm"])


def test_an_action_rehearsed_on_a_clone_leaves_the_bank_alone(bank, http, clock):
    memory = company(bank)
    invalidate(bank, bank.fact("Perpetua"))
    http.post("/v1/default/banks/home/clone", params={"target_bank_id": "trial"}).raise_for_status()
    trial = Bank(http, clock, "trial")
    correct(trial, memory, LEEDS)
    company(trial)
    assert trial.post("/verify", queries=[WHERE])["passed"]
    assert (trial.facts(), bank.facts()) == ([LEEDS], [WAREHOUSE])


def test_expired_memories_are_purged_only_where_asked_and_bring_nothing_back(bank, services, clock):
    old = company(bank)
    change(bank, correct(bank, old, LEEDS), stage="process")
    clock.advance(days=20)
    upkeep.purge_expired(services)
    assert bank.facts(state="expired") == [LEEDS]
    bank.configure(purge_expired_after_days=30)
    upkeep.purge_expired(services)
    assert bank.facts(state="expired") == [LEEDS]
    clock.advance(days=20)
    upkeep.purge_expired(services)
    assert (bank.facts(state="expired"), bank.facts(), status(bank, old)) == ([], [ACCOUNTANT], "superseded")


def test_the_audit_trail_names_actions_and_holds_no_text(bank):
    memory = company(bank)
    action_id = change(bank, memory, text=LEEDS, reason="misheard")["action_id"]
    trail = bank.get("/audit-logs")
    assert [entry["action"] for entry in trail["items"]][:2] == ["edit", "retain"]
    assert [entry["id"] for entry in bank.get("/audit-logs", action="edit")["items"]] == [action_id]
    assert bank.get("/audit-logs", start_date="2027-01-01")["total"] == 0
    entry = bank.get(f"/audit-logs/{action_id}")
    assert entry["response"]["memory_ids"] == [memory["id"]]
    assert not any(word in str([trail, entry]) for word in ("Swindon", "Leeds", "misheard"))
    bank.get("/audit-logs/nothing", 404)


def test_a_promoted_sentence_gets_its_dates(bank):
    bank.chat(("tool", "The certificate was renewed yesterday."))
    [passage] = bank.get("/documents/chat/chunks")["items"]
    assert bank.post("/memories/promote", chunk_id=passage["chunk_id"])["text"].endswith("yesterday (2026-06-16).")
