"""Erasing for good, shown by reading the files."""

import json
import os
import subprocess
import sys
import time
from unittest.mock import patch

import httpx2
import pytest

from memsift.curate.erasure.erase import CONFIRM_ABOVE
from memsift.curate.erasure.files import files_holding
from memsift.domain.errors import StoreError
from memsift.retain import process
from memsift.text.normalize import fold
from tests.curate.support import (
    ACCOUNTANT,
    LEEDS,
    REWORDED,
    WAREHOUSE,
    change,
    company,
    contents,
    correct,
    debugging,
    dump,
    idle_worker,
    invalidate,
    on_disk,
    reprocess,
    source,
)
from tests.support import Bank


def escaped(text):
    return json.dumps(text)[1:-1]


def is_nowhere(settings, *texts):
    stored = on_disk(settings)
    return not any(fold(spelling) in stored for text in texts for spelling in (text, escaped(text)))


def scatter(bank, word, spellings):
    """Put a word in every kind of place that can hold one."""
    for number, spelling in enumerate(spellings):
        bank.say(f"Project {number} is called {spelling}. Its floor is {number}.", document_id=f"note-{number}")
        bank.chat(("user", f"Is {spelling} there?"), ("tool", json.dumps({"out": f"ok\n{spelling}"})))
        bank.say(json.dumps({"kind": "record", "client": spelling}))
    labels = {"context": f"about {word}", "tags": [f"project:{word}"], "entities": [{"text": word}]}
    bank.say("The canteen opens at noon.", document_id=f"{word} file", metadata={word: word, "user_id": word}, **labels)
    change(bank, bank.fact("Project 0"), text="Project 0 has no name.", reason=f"not {word}")
    invalidate(bank, bank.fact("Project 1"), reason=f"{word} is over")
    correct(bank, bank.fact("Project 2"), f"Project 2 has left {word} behind.")
    bank.post("/checks", 201, query=f"What is {word}?", text=word, expect="never")
    bank.configure(retain_mission=f"Watch {word} closely. Keep decisions.", ignore_examples=[f"{word} is down"])
    bank.get("/memories/list", q=word)
    bank.recall(word)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The real program, with all that it prints going to one file."""
    folder = tmp_path_factory.mktemp("server")
    home, logs = folder / "home", folder / "logs"
    logs.mkdir()
    with (logs / "server.log").open("wb") as log:
        command = [sys.executable, "-m", "memsift", "serve", "--port", "0"]
        environment = os.environ | {"MEMSIFT_HOME": str(home), "MEMSIFT_ENTAILMENT": "off"}
        running = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        while not ((home / "server.url").exists() and (url := (home / "server.url").read_text())):
            assert running.poll() is None, contents(logs)
            time.sleep(0.05)
        with httpx2.Client(base_url=url, timeout=300, trust_env=False) as http:
            yield http, folder
    finally:
        running.terminate()
        running.wait()


@pytest.mark.parametrize(
    ("word", "spellings"),
    [
        ("zanzibar", ["Zanzibar", "ZANZIBAR", "ｚａｎｚｉｂａｒ"]),
        ("蓝鲸计划", ["蓝鲸计划", "藍鯨計劃", "藍鯨計划"]),
        ("Ångström", ["Ångström", "ÅNGSTRÖM", "ångström"]),
    ],
)
def test_with_the_server_running_the_bytes_are_in_no_file_and_no_log(server, clock, word, spellings):
    http, folder = server
    bank = Bank(http, clock, f"bank{len(word.encode())}").create()
    scatter(bank, word, spellings)
    assert fold(word) in contents(folder / "home")

    receipt = bank.post("/erase", text=word, confirm=True, purge_backups=True)

    left = contents(folder)
    assert [each for text in spellings for each in (text, escaped(text)) if fold(each) in left] == []
    assert receipt["still_in"] == []
    assert str(folder / "home" / "memsift.db") in receipt["scanned"]
    assert fold(word) not in fold(json.dumps(receipt, ensure_ascii=False))
    assert bank.post("/verify", gone=[word])["passed"]
    assert {"Project 0 has no name.", "The canteen opens at noon."} <= set(bank.facts())
    assert source(bank, "note-1") == "[erased] Its floor is 1."
    assert bank.get("/config")["overrides"]["retain_mission"] == "[erased] Keep decisions."


def test_a_preview_changes_nothing_and_sets_look_alikes_apart(bank, services):
    bank.say("The backup job runs on node-7. The mail relay runs on node-71.")
    before = dump(services)
    preview = bank.post("/erase", text="NODE-7", preview=True)
    assert (preview["sentences"], preview["look_alikes"]) == (["The backup job runs on node-7."], ["node-71"])
    assert dump(services) == before
    receipt = bank.post("/erase", text="node-7")
    assert (bank.facts(), receipt["look_alike_count"]) == (["The mail relay runs on node-71."], 1)
    assert bank.post("/verify", gone=["node-7"])["passed"]
    bank.post("/erase", text="node-7", look_alikes=True)
    assert bank.facts() == []


def test_erasing_nothing_says_so_and_erasing_much_asks_first(bank):
    bank.configure(retain_extraction_mode="chunks")
    bank.post("/memories", items=[{"content": f"Invoice {n} is for Zanzibar."} for n in range(CONFIRM_ABOVE + 1)])
    assert bank.post("/erase", text="Timbuktu")["matched"] is False
    assert "confirm" in bank.post("/erase", 409, text="Zanzibar")["detail"]
    assert len(bank.facts()) == CONFIRM_ABOVE + 1
    assert len(bank.post("/erase", text="Zanzibar", confirm=True)["memory_ids"]) == CONFIRM_ABOVE + 1
    assert bank.facts() == []


@pytest.mark.parametrize("by", ["text", "memory_id", "document_id"])
def test_the_same_passage_sent_again_stays_out(bank, settings, by):
    target = {"text": "Swindon", "memory_id": company(bank)["id"], "document_id": "company"}[by]
    bank.post("/erase", **{by: target})
    bank.say(f"{WAREHOUSE.upper()} We sell kites.", document_id="company")
    bank.say(WAREHOUSE, days_ago=30, document_id="an old export")
    reprocess(bank, "company")
    assert bank.facts(state="all") == ["We sell kites."]
    assert is_nowhere(settings, "Swindon")
    bank.say(WAREHOUSE)
    assert WAREHOUSE in bank.facts()


def test_text_of_several_sentences_takes_the_memories_made_from_each(bank, settings):
    company(bank)
    bank.say("Perpetua retires in May. We sell kites.")
    bank.post("/erase", text="in Swindon. Our accountant")
    assert bank.facts(state="all") == ["Perpetua retires in May.", "We sell kites."]
    assert is_nowhere(settings, "Swindon", "accountant")


@pytest.mark.parametrize(
    ("content", "text"),
    [('{"name": "Mei", "phone": 13800138000}', "13800138000"), ("Host: atlas\nUser: zanzibar", "User: zanzibar")],
)
def test_words_that_look_like_a_transcripts_frame_go_too(bank, settings, content, text):
    bank.say(content)
    bank.post("/erase", text=text)
    assert is_nowhere(settings, text)


def test_an_observation_and_its_episode_lose_the_words(bank, settings):
    debugging(bank)
    bank.post("/erase", text="build server")
    assert is_nowhere(settings, "build server")
    assert len(bank.facts()) == 2
    bank.post("/erase", text="PermitTunnel")
    assert bank.memories(state="all") == []
    assert is_nowhere(settings, "PermitTunnel")


def test_erasing_the_old_words_of_an_edited_memory_keeps_the_new(bank, settings):
    change(bank, company(bank), text=LEEDS)
    bank.post("/erase", text="Swindon")
    bank.say(f"{WAREHOUSE} {ACCOUNTANT}", document_id="company")
    reprocess(bank, "company")
    assert sorted(bank.facts()) == [ACCOUNTANT, LEEDS]
    assert is_nowhere(settings, "Swindon")


def test_erasing_a_memory_takes_every_wording_that_it_had(bank, settings):
    memory = company(bank)
    bank.say(REWORDED)
    change(bank, memory, text=LEEDS)
    assert bank.delete(f"/memories/{memory['id']}")["memory_ids"] == [memory["id"]]
    bank.get(f"/memories/{memory['id']}", 404)
    assert (bank.facts(state="all"), source(bank, "company")) == ([ACCOUNTANT], f"[erased] {ACCOUNTANT}")
    assert is_nowhere(settings, "Swindon", "Leeds")
    assert bank.post("/verify")["passed"]


def test_erasing_a_memory_keeps_another_fact_from_the_same_sentence(bank, settings):
    bank.chat(("tool", "region=zanzibar-2 and replicas=14"))
    first, _ = (
        bank.post("/memories/promote", chunk_id="home_chat_0", text=words)
        for words in ("region=zanzibar-2", "replicas=14")
    )
    bank.delete(f"/memories/{first['id']}")
    reprocess(bank, "chat")
    assert bank.facts() == ["replicas=14"]
    assert is_nowhere(settings, "zanzibar")


def test_erasing_a_memory_spares_other_owners_even_when_they_resend(bank):
    memory = company(bank, metadata={"user_id": "ana"})
    theirs = {"days_ago": 10, "metadata": {"user_id": "bo"}}
    bank.say(WAREHOUSE, document_id="bo", **theirs)
    bank.chat(("tool", WAREHOUSE), **theirs)
    bank.delete(f"/memories/{memory['id']}")
    bank.say(WAREHOUSE, document_id="bo", **theirs)
    assert (bank.facts(owner="ana"), bank.facts(owner="bo")) == ([ACCOUNTANT], [WAREHOUSE])
    assert WAREHOUSE in source(bank, "chat")
    assert bank.post("/verify")["passed"]


def test_erasing_one_of_two_copies_leaves_the_other(bank, on_postgres):
    bank.configure(retain_extraction_mode="chunks")
    for name in ("first", "second"):
        bank.say(WAREHOUSE, document_id=name)
    first, second = bank.memories()
    receipt = bank.delete(f"/memories/{first['id']}")
    assert [memory["id"] for memory in bank.memories()] == [second["id"]]
    assert (source(bank, "first"), source(bank, "second")) == ("[erased]", WAREHOUSE)
    assert bool(receipt["still_in"]) is not on_postgres  # A client cannot read PostgreSQL's files.
    assert bank.post("/verify")["passed"]


def test_erasing_a_document_keeps_a_shared_fact_but_not_its_wording(bank, settings):
    memory = company(bank)
    bank.say(REWORDED, days_ago=5, document_id="memo")
    change(bank, memory, text=LEEDS)
    assert bank.post("/erase", document_id="company")["still_in"] == []
    bank.get("/documents/company", 404)
    assert (bank.facts(state="all"), source(bank, "memo")) == ([LEEDS], REWORDED)
    assert is_nowhere(settings, WAREHOUSE, "Perpetua")
    assert bank.post("/verify")["passed"]


@pytest.mark.parametrize("stage", ["extract", "write_compared"])
def test_an_erase_reaches_a_retain_that_is_under_way(bank, settings, monkeypatch, stage):
    step, receipts = getattr(process, stage), []

    def erase_first(*arguments):
        if not receipts:
            receipts.append(bank.post("/erase", text="Swindon"))
        return step(*arguments)

    monkeypatch.setattr(process, stage, erase_first)
    bank.call("POST", "/memories", {"items": [{"content": f"{WAREHOUSE} {ACCOUNTANT}"}], "async": True})
    bank.settle()
    assert receipts[0]["sentence_count"] == 1
    assert bank.facts(state="all") == [ACCOUNTANT]
    assert is_nowhere(settings, "Swindon")


def test_an_erase_reaches_a_retain_that_is_still_queued(bank, services, settings):
    with idle_worker(services):
        bank.call("POST", "/memories", {"items": [{"content": f"{WAREHOUSE} {ACCOUNTANT}"}], "async": True})
        assert bank.post("/erase", text="Swindon")["rows"] == {"parts": 1, "passages": 1}
    bank.settle()
    assert bank.facts(state="all") == [ACCOUNTANT]
    assert is_nowhere(settings, "Swindon")


def test_the_receipt_names_what_is_out_of_reach_and_no_backup_is_taken(bank, http):
    company(bank)
    http.post("/v1/default/banks/home/clone", params={"target_bank_id": "trial"}).raise_for_status()
    backup = http.post("/v1/default/backups").json()["path"]
    before = http.get("/v1/default/backups").json()["items"]
    places = " ".join(bank.post("/erase", text="Swindon")["out_of_reach"])
    assert all(name in places for name in ("the clone 'trial'", backup, "transcripts"))
    assert http.get("/v1/default/backups").json()["items"] == before


def test_an_erase_that_cannot_write_the_ledger_changes_nothing(bank, services):
    company(bank)
    services.backups.ledger.mkdir(parents=True)
    before = dump(services)
    assert "ledger" in bank.post("/erase", 503, text="Swindon")["detail"]
    assert dump(services) == before


def test_an_erase_that_cannot_rewrite_the_files_says_what_is_done_and_how_to_finish(bank, http, services, settings):
    memory = company(bank)
    http.post("/v1/default/backups")
    with patch.object(services.store.database, "scrub", side_effect=StoreError("the disk is full")):
        detail = bank.post("/erase", 503, memory_id=memory["id"], purge_backups=True)["detail"]
    assert all(words in detail for words in ("the change is made", "the disk is full", "Any later erase"))
    assert (bank.facts(), services.backups.all()) == ([ACCOUNTANT], [])
    assert not is_nowhere(settings, "Swindon")
    bank.post("/erase", text="Timbuktu")
    assert is_nowhere(settings, "Swindon")


def test_a_file_that_cannot_be_read_is_not_taken_for_clean(tmp_path):
    assert files_holding([tmp_path, tmp_path / "gone"], ["Swindon"], None) == [tmp_path]
