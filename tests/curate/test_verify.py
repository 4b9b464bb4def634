"""Verification passes after an action that worked, and fails for each kind of residue that is planted."""

import json

import pytest

from memsift.curate import upkeep
from tests.curate.support import (
    CAUSE,
    LEEDS,
    REWORDED,
    WAREHOUSE,
    WHERE,
    change,
    company,
    correct,
    debugging,
    invalidate,
    tamper,
)

RECALLED = {f"It is not recalled, asking for {name}" for name in ("every type", "facts", "observations alone")}
IN_A_TABLE, IN_A_FILE = "No source, history or setting holds it", "No file holds its bytes"


def failed(bank, **request):
    report = bank.post("/verify", **request)
    names = {step["name"].partition(" (")[0] for step in report["steps"] if not step["passed"]}
    assert report["passed"] == (not names)
    return names


@pytest.mark.parametrize(
    "act",
    [
        invalidate,
        lambda *on: change(*on, text=LEEDS),
        lambda *on: correct(*on, "Our warehouse is in Swindon and in Leeds."),
        lambda bank, memory: (invalidate(bank, memory), change(bank, memory, state="valid")),
        lambda bank, memory: (correct(bank, memory, LEEDS), bank.post("/undo")),
        lambda bank, memory: bank.delete(f"/memories/{memory['id']}"),
    ],
    ids=["invalidate", "edit", "correct", "restore", "undo", "erase"],
)
def test_it_passes_after_an_action_that_worked_and_tries_a_neighbour(bank, act):
    act(bank, company(bank))
    report = bank.post("/verify", queries=[WHERE])
    assert report["passed"], report["steps"]
    assert report["steps"][-1]["name"].endswith("(1 tried)")


def test_the_evidence_has_versions_ids_before_and_after_and_rewordings(bank):
    memory = company(bank)
    action_id = change(bank, memory, text=LEEDS)["action_id"]
    bank.post("/documents/company/reprocess")
    report = bank.post("/verify", queries=[WHERE])
    [edit] = report["changes"]
    assert (edit["memory_id"], edit["before"]["text"], edit["after"]["text"]) == (memory["id"], WAREHOUSE, LEEDS)
    assert report["action"]["id"] == action_id
    assert {WHERE, WAREHOUSE, "warehouse swindon"} <= set(report["queries"])
    assert [operation["status"] for operation in report["operations"]] == ["completed"]
    assert report["versions"]["memsift"]


def test_it_fails_when_the_memory_is_back(bank, services):
    invalidate(bank, company(bank))
    tamper(services, "UPDATE memories SET state = 'valid'")
    assert failed(bank) == {*RECALLED, "No listed fact holds it"}


def test_it_fails_on_a_copy_in_the_same_words(bank):
    bank.configure(retain_extraction_mode="chunks")
    for name in ("first", "second"):
        bank.say(WAREHOUSE, document_id=name)
    invalidate(bank, bank.memories()[0])
    assert failed(bank) == {*RECALLED, "No listed fact holds it"}


def test_it_fails_on_a_copy_in_other_words(bank):
    memory = company(bank)
    bank.configure(retain_extraction_mode="chunks")
    bank.say(REWORDED)
    invalidate(bank, memory)
    assert failed(bank) == RECALLED


def test_it_fails_on_an_observation_that_kept_the_old_words(bank, services):
    debugging(bank)
    change(bank, bank.fact("root cause"), text="The root cause was an expired host key.")
    assert failed(bank) == {"No other memory carries the old value"}  # The fix still names it.
    tamper(services, "UPDATE memories SET text = text || ' ' || ? WHERE type = 'observation'", CAUSE)
    assert failed(bank) >= {"No listed observation holds it", "It is not recalled, asking for observations alone"}


def test_it_fails_when_the_right_fact_is_not_recalled(bank, services):
    new = correct(bank, company(bank), LEEDS)
    assert failed(bank, present=["Hull"], queries=[WHERE]) == {"The right fact is recalled"}
    tamper(services, "UPDATE memories SET expires_at = 1 WHERE id = ?", new["id"])
    assert "The right fact is recalled" in failed(bank, queries=[WHERE])


def test_it_fails_on_a_lost_neighbour(bank, services):
    invalidate(bank, company(bank))
    neighbour = bank.fact("Perpetua")["id"]
    tamper(services, "UPDATE memories SET terms = ?, vector = ? WHERE id = ?", b"", bytes(4 * 384), neighbour)
    assert failed(bank) == {"Neighbouring facts are still recalled"}
    tamper(services, "DELETE FROM memories WHERE id = ?", neighbour)
    assert failed(bank, neighbours=[neighbour]) == {"Neighbouring facts are still recalled"}


def test_a_neighbour_that_a_person_retired_later_is_not_lost(bank):
    action_id = invalidate(bank, company(bank))["action_id"]
    invalidate(bank, bank.fact("Perpetua"))
    assert failed(bank, action_id=action_id) == set()


def test_it_fails_when_background_work_failed(bank, services):
    invalidate(bank, company(bank))
    bank.post("/documents/company/reprocess")
    bank.settle()
    tamper(services, "UPDATE jobs SET status = 'failed'")
    assert failed(bank) == {"Background work has ended"}


@pytest.mark.parametrize("by", ["text", "memory_id"])
def test_after_an_erase_it_finds_residue_in_each_table_without_being_told_the_words(bank, services, by):
    memory = company(bank)
    change(bank, bank.fact("Perpetua"), pinned=True)
    bank.post("/erase", **{by: {"text": "Swindon", "memory_id": memory["id"]}[by]})
    assert failed(bank) == set()
    for table, column in [("passages", "text"), ("parts", "text"), ("changes", "reason"), ("banks", "name")]:
        tamper(services, f"UPDATE {table} SET {column} = ?", WAREHOUSE.upper())
        assert failed(bank) - {"No passage holds the same words, ignoring markup"} == {IN_A_TABLE}, table
        tamper(services, f"UPDATE {table} SET {column} = 'clean'")
    tamper(services, "UPDATE memories SET text = ?", WAREHOUSE)
    assert IN_A_TABLE in failed(bank)


def test_after_erasing_a_document_it_finds_its_sentences(bank, services):
    company(bank)
    bank.post("/erase", document_id="company")
    bank.say("We sell kites.", document_id="company")
    assert failed(bank) == set()
    tamper(services, "UPDATE passages SET text = ?", WAREHOUSE)
    assert failed(bank) == {IN_A_TABLE}


@pytest.mark.parametrize("planted", ["蓝鲸计划", "藍鯨計劃", json.dumps("藍鯨計劃")])
def test_after_an_erase_it_finds_the_bytes_in_a_stray_file(bank, settings, planted):
    bank.say("我们的项目叫蓝鲸计划。")
    bank.post("/erase", text="蓝鲸计划")
    assert "蓝鲸" not in str(bank.post("/verify", gone=["蓝鲸计划"]))
    stray = settings.home / "debug.log"
    stray.write_text(planted, "utf-8")
    try:
        step = "No file outside PostgreSQL holds its bytes" if settings.database_url else IN_A_FILE
        assert failed(bank, gone=["蓝鲸计划"]) == {step}
    finally:
        stray.unlink()


def test_after_an_erase_it_finds_the_bytes_in_the_store_outside_its_text(bank, services, on_postgres):
    if on_postgres:
        pytest.skip("a client cannot read PostgreSQL's files")
    company(bank)
    bank.post("/erase", text="Swindon")
    tamper(services, "UPDATE passages SET folded = 'swindon'")
    assert failed(bank, gone=["Swindon"]) == {IN_A_FILE}


def test_a_few_digits_among_the_stores_ids_are_no_residue(bank):
    digits = company(bank)["id"][9:13]
    bank.say(f"My locker is {digits} at the gym.")
    bank.post("/erase", text=digits)
    assert failed(bank, gone=[digits]) == set()


def test_after_an_erase_it_fails_without_the_ledger(bank, services):
    company(bank)
    bank.post("/erase", text="Swindon")
    services.backups.ledger.unlink()
    assert failed(bank) == {"The ledger has it, for any later restore"}


def test_with_nothing_to_verify_it_says_so(bank):
    assert "no correction" in bank.post("/verify", 400)["detail"]
    bank.post("/verify", 404, action_id="nothing")
    bank.post("/verify", 422, gone=[" "])
    assert failed(bank, gone=["?!"], queries=["..."]) == set()


def test_saved_checks_notice_a_regression_on_demand_and_on_schedule(bank, services, clock, caplog):
    memory = company(bank)
    invalidate(bank, memory)
    never = bank.post("/checks", 201, query=WHERE, text="swindon", expect="never")
    bank.post("/checks", 201, query="Who is our accountant?", text="Perpetua", expect="always")
    assert bank.post("/checks/run")["passed"]
    bank.post("/undo")
    upkeep.rerun_checks(services)
    assert bank.get("/stats")["failing_checks"] == 0
    clock.advance(days=1)
    upkeep.rerun_checks(services)
    assert [check["passed"] for check in bank.get("/checks")["items"]] == [False, True]
    assert never["id"] in caplog.text
    assert "swindon" not in caplog.text
    assert not bank.post("/checks/run")["passed"]
    bank.delete(f"/checks/{never['id']}")
    assert bank.post("/checks/run")["passed"]
    bank.delete(f"/checks/{never['id']}", 404)
