"""Naming a memory by the start of its id."""

from dataclasses import replace

import pytest

from tests.curate.support import ACCOUNTANT, LEEDS, WAREHOUSE, WHERE, company, dump


@pytest.fixture
def twins(bank, services):
    """The ids of two memories of different owners, which differ only from the ninth digit."""
    ids = {"ann": "abcdef12-0000-4000-8000-000000000000", "bo": "abcdef12-f000-4000-8000-000000000000"}
    memory = company(bank)
    with services.store.write() as tx:
        original = tx.memories.named(tx.banks.named("home").key, memory["id"])
        for owner, memory_id in ids.items():
            tx.memories.add(replace(original, id=memory_id, owner=owner))
    return ids


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "/memories/{}", {"pinned": True}),
        ("POST", "/memories/{}/correct", {"text": LEEDS}),
        ("DELETE", "/memories/{}/observations", None),
        ("DELETE", "/memories/{}", None),
    ],
)
def test_an_action_takes_a_prefix_and_records_the_whole_id(bank, method, path, body):
    whole = company(bank)["id"]
    bank.call(method, path.format(whole[:8]), body)
    assert bank.get("/audit-logs")["items"][0]["metadata"]["memory_id"] == whole


def test_every_reading_takes_a_prefix(bank):
    whole = company(bank)["id"]
    for given in (whole[:8], whole[:9], whole[:11].upper(), whole.replace("-", "")):
        assert bank.get(f"/memories/{given}")["id"] == whole
    assert bank.get(f"/memories/{whole[:8]}/why")["memory"]["id"] == whole
    assert bank.get(f"/memories/{whole[:8]}/history") == []
    [explained] = bank.post("/memories/recall/explain", query=WHERE, memory=whole[:8])["memories"]
    assert explained["id"] == whole
    assert bank.post("/verify", present=[ACCOUNTANT], neighbours=[whole[:8]])["passed"]


def test_the_memories_to_mend_may_be_prefixes(chunks):
    for text in ("The staging database runs on port 5433.", "To reach staging, connect on 5433."):
        chunks.say(text)
    wrong, other = (memory["id"] for memory in chunks.memories())
    reply = chunks.post(f"/memories/{wrong}/correct", text="The staging database runs on port 6432.", mend=[other[:8]])
    assert [each["id"] for each in reply["mended"]] == [other]


def test_what_was_erased_by_a_prefix_stays_erased_after_a_restore(bank, http):
    whole = company(bank)["id"]
    backup = http.post("/v1/default/backups").json()["path"]
    bank.post("/erase", memory_id=whole[:8])
    http.post("/v1/default/backups/restore", json={"path": backup}).raise_for_status()
    assert bank.facts(state="all") == [ACCOUNTANT]
    assert bank.get("/audit-logs")["items"][0]["metadata"]["memory_id"] == whole


def test_an_ambiguous_prefix_lists_the_candidates_and_changes_nothing(bank, services, twins):
    before = dump(services)
    for refused in (bank.get("/memories/abcdef12", 400), bank.delete("/memories/abcdef12", 400)):
        assert refused["detail"].endswith(f"2 memories begin so; give more of one: {twins['ann']}, {twins['bo']}")
    assert dump(services) == before
    assert bank.get("/memories/abcdef12-f")["id"] == twins["bo"]


def test_anothers_memory_is_no_candidate(bank, twins):
    assert bank.get("/memories/abcdef12", owner="ann")["id"] == twins["ann"]
    bank.get("/memories/abcdef12-f", 404, owner="ann")


def test_what_is_unknown_is_404_and_what_is_no_id_is_400(bank, twins):
    for unknown in ("abcdef13", "abcdef12-0000-4000-8000-000000000001"):
        bank.get(f"/memories/{unknown}", 404)
    for malformed in ("abcdef1", "abcdef1_", "--------", f"{twins['ann']}0"):
        assert "first 8 characters" in bank.get(f"/memories/{malformed}", 400)["detail"]


def test_a_list_says_what_replaced_a_memory(bank):
    new = bank.post(f"/memories/{company(bank)['id']}/correct", text=LEEDS)
    [old] = bank.memories(state="superseded")
    assert (old["text"], old["superseded_by"], old["superseded_by_text"]) == (WAREHOUSE, new["id"], LEEDS)
