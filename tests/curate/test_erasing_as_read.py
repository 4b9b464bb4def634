"""An erasure matches what a reader sees, does just what its preview says, and names what it leaves."""

import subprocess
import sys

import pytest

from memsift.text import redaction

WRITTEN = [
    "My doctor is **Anselm** Quarrington.",
    "My doctor is Anselm\nQuarrington, at the harbour clinic.",
    "> My doctor is Anselm\n> Quarrington.",
    "My doctor is <b>Anselm</b>&nbsp;Quarrington.",
    "My doctor is [Anselm](https://clinic.example/12) _Quarrington_.",
    "My doctor is Anselm Quar\u200brington.",
]


def source(bank, document="note"):
    return bank.get(f"/documents/{document}")["original_text"] + " ".join(bank.passages(document))


def failed(bank, **request):
    return [step["name"] for step in bank.post("/verify", **request)["steps"] if not step["passed"]]


@pytest.mark.parametrize("written", WRITTEN)
def test_marks_and_line_breaks_hide_nothing(bank, written):
    bank.say(f"{written}\n\nThe kiln is electric.", document_id="note")
    assert bank.post("/erase", text="Anselm Quarrington")["matched"]
    assert "Anselm" not in source(bank)
    assert bank.facts() == ["The kiln is electric."]
    assert failed(bank) == []


@pytest.mark.parametrize("written", WRITTEN[:2])
def test_nor_from_an_erasure_by_id(bank, written):
    bank.say(written, document_id="note")
    bank.post("/erase", memory_id=bank.fact("Quarrington")["id"])
    assert "Quarrington" not in source(bank)
    assert failed(bank) == []


def test_a_chinese_name_that_is_wrapped(bank):
    bank.say("我的主治医生是欧阳\n锦程。", document_id="note")
    bank.post("/erase", text="欧阳锦程")
    assert "锦程" not in source(bank)


def test_verification_does_not_depend_on_the_matching(bank, monkeypatch):
    monkeypatch.setattr(redaction, "as_seen", lambda text: text)
    bank.say(WRITTEN[0], document_id="note")
    bank.post("/erase", text="Anselm Quarrington")
    assert failed(bank) == ["No passage holds the same words, ignoring markup"]


@pytest.mark.parametrize(
    "note", ["My scan is tomorrow at the harbour clinic.", "# Harbour clinic\n\n- Scan every spring"]
)
def test_text_that_was_copied_from_a_recall_does_not_come_back(bank, note):
    bank.say(note, document_id="note")
    [recalled] = bank.facts()
    assert recalled not in note
    bank.post("/erase", text=recalled)
    bank.post("/documents/note/reprocess")
    bank.settle()
    assert bank.facts() == []
    assert "scan" not in source(bank).lower()


@pytest.mark.parametrize("mode", ["concise", "chunks"])
def test_the_preview_is_what_happens(bank, mode):
    bank.configure(retain_extraction_mode=mode)
    bank.say("My aunt is Delfina Roque. She lives at 14 Rua Augusta.", document_id="note")
    bank.say("The kiln is electric.")
    before = {memory["id"]: memory["text"] for memory in bank.memories()}
    preview = bank.post("/erase", text="Delfina Roque", preview=True)
    assert {memory["id"]: memory["text"] for memory in bank.memories()} == before

    bank.post("/erase", text="Delfina Roque")
    after = {memory["id"]: memory["text"] for memory in bank.memories()}
    assert set(preview["memory_ids"]) == before.keys() - after.keys()
    assert set(preview["shortened_ids"]) == {name for name in after if after[name] != before[name]}
    assert bool(preview["shortened_ids"]) == (mode == "chunks")


def test_every_look_alike_is_listed_and_each_can_be_ticked(chunks):
    chunks.say("Marguerite Okonkwo runs the choir.", document_id="about-marguerite-okonkwo")
    chunks.say("Write to marguerite.okonkwo@example.com about the hall.")
    chunks.say("Marguerite has the key.")
    preview = chunks.post("/erase", text="Marguerite Okonkwo", preview=True)
    assert preview["look_alike_sentences"] == {
        "about-marguerite-okonkwo": ["about-marguerite-okonkwo"],
        "marguerite": ["Marguerite has the key.", "Marguerite"],  # The second is the memory's entity.
        "marguerite.okonkwo@example.com": ["Write to marguerite.okonkwo@example.com about the hall."],
    }

    ticked = [each for each in preview["look_alikes"] if each != "marguerite"]
    assert chunks.post("/erase", text="Marguerite Okonkwo", also=ticked)["look_alike_count"] == 1
    assert chunks.facts() == ["Marguerite has the key."]
    assert "okonkwo" not in str(chunks.get("/documents"))


def test_a_longer_chinese_name_is_another_person(chunks):
    for text in ("王明负责采购。", "王明说仓库在三楼。", "王明华是我们的会计。"):
        chunks.say(text)
    assert chunks.post("/erase", text="王明", preview=True)["look_alikes"] == ["王明华"]
    chunks.post("/erase", text="王明")
    assert chunks.facts() == ["王明华是我们的会计。"]
    assert failed(chunks) == []


KILLED = """
import os, pathlib, sys
from memsift.store.backups import Backups
with Backups(None, pathlib.Path(sys.argv[1]), 3).scratch() as copy:
    copy.write_text("Anselm Quarrington")
    os._exit(9)
"""


@pytest.mark.parametrize("then", ["erase", "backup"])
def test_a_copy_that_a_kill_left_goes_at_the_next_erasure_or_backup(bank, services, then):
    folder = services.backups.folder
    assert subprocess.run([sys.executable, "-c", KILLED, folder], check=False).returncode == 9
    [left] = folder.glob("*/*.db")
    if then == "erase":
        bank.post("/erase", text="Anselm Quarrington")
    else:
        services.backups.create("manual", services.clock())
    assert not left.parent.exists()


def test_a_backup_in_the_making_is_left_alone(services):
    with services.backups.scratch() as copy:
        services.backups.drop_unfinished()
        assert copy.exists()
