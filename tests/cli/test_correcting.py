"""The commands that correct, erase, verify and back up: for people and as JSON, with their exit codes."""

import json
from pathlib import Path
from uuid import uuid4

import pytest

from tests.curate.support import ACCOUNTANT, LEEDS, WAREHOUSE, WHERE


@pytest.fixture
def memory(memsift):
    return memsift("remember", f"{WAREHOUSE} {ACCOUNTANT}", "--document", "company", "--json").json["memories"][0]["id"]


def facts(memsift):
    return sorted(each["text"] for each in memsift("list", "--json").json["items"])


@pytest.mark.parametrize("as_json", [False, True], ids=["for people", "as JSON"])
@pytest.mark.slow
def test_every_command_succeeds_and_says_what_it_did(memsift, memory, as_json):
    def run(*arguments, says, has, **options):
        done = memsift(*arguments, *["--json"] * as_json, **options)
        assert has(done.json) if as_json else says in done.out, done

    def verified(reply):
        return reply["verification"]["passed"]

    passed = "Verification passed."
    run("edit", memory, LEEDS, "--reason", "misheard", "-q", WHERE, says=passed, has=verified)
    run("why", memory, says=f"text: {WAREHOUSE} → {LEEDS}", has=lambda it: it["history"][-1]["reason"] == "misheard")
    run("invalidate", memory, says=passed, has=verified)
    run("restore", memory, "--no-verify", says=LEEDS, has=lambda it: it["verification"] is None)
    run("pin", memory, says="pinned", has=lambda it: it["pinned"])
    run("unpin", memory, says=LEEDS, has=lambda it: not it["pinned"])
    run("correct", memory, "Our warehouse is in Hull.", says=passed, has=verified)
    run("undo", says="Undid 'correct' on 2 memories.", has=lambda it: it["undone"] == "correct")
    run("log", says="(undone)", has=lambda it: it["items"][0]["action"] == "undo")
    run("clear-observation", memory, says="Cleared 0 observations.", has=lambda it: it["deleted_count"] == 0)
    run("bulk", "pin", "--dry-run", says="2 memories selected.", has=lambda it: it["count"] == 2)
    run("bulk", "invalidate", "--words", "accountant", says=passed, has=verified, stdin=b"y\n")
    run("bulk", "restore", "--words", "accountant", "--yes", says=passed, has=verified)
    run("verify", says=passed, has=lambda it: it["passed"])

    run("check", "add", WHERE, "--always", "Leeds", says="pass", has=lambda it: it["passed"])
    run("check", "run", says="always recalls 'Leeds'", has=lambda it: it["passed"])
    run("check", "list", says=WHERE, has=lambda it: len(it["items"]) == 1)
    [check] = memsift("check", "list", "--json").json["items"]
    run("check", "remove", check["id"], says="deleted", has=lambda it: it["success"])

    memsift("remember", json.dumps([{"role": "tool", "content": "nginx version: 1.27.4"}]), "--document", "a/b")
    run("document", "list", says="a/b", has=lambda it: it["total"] == 3)
    run("document", "show", "a/b", says="left out", has=lambda it: it["items"][0]["left_out"])
    run("promote", "default_a/b_0", says=passed, has=verified)
    run("document", "reprocess", "a/b", says="1 fact", has=lambda it: it["memory_unit_count"] == 1)
    run("document", "update", "a/b", "--tag", "web", says="web", has=lambda it: it["tags"] == ["web"])
    run("document", "update", "a/b", "We sell kites.", says="web", has=lambda it: "kites" in it["original_text"])
    run("document", "delete", "a/b", "--yes", says="Deleted", has=lambda it: it["memory_units_deleted"] == 1)

    run("config", "timezone=Asia/Taipei", says="Asia/Taipei", has=lambda it: it["overrides"]["timezone"])
    run("clone", "trial", says="--bank trial", has=lambda it: it["operation_id"])
    run("backup", "create", says="manual.db", has=lambda it: Path(it["path"]).is_file())
    run("backup", "list", says="manual.db", has=lambda it: it["items"][0]["occasion"] == "manual")
    backup = memsift("backup", "list", "--json").json["items"][0]["path"]
    run("erase", "--memory", memory, "--dry-run", says=LEEDS, has=lambda it: it["memory_ids"] == [memory])
    run("erase", "--memory", memory, says=passed, has=verified, stdin=b"y\n")
    run("erase", "--text", "-", "--yes", says=passed, has=verified, stdin=b"\xef\xbb\xbfPerpetua\r\n")
    run("erase", "--document", "company", "--yes", says=passed, has=verified)
    run("erase", "--text", "Timbuktu", says="Nothing in the bank matches", has=lambda it: not it["matched"])
    run("backup", "restore", backup, "--yes", says="4 later erasures", has=lambda it: it["erasures_applied"] == 4)
    assert facts(memsift) == []


def test_a_refusal_or_a_no_exits_with_1_and_misuse_with_2_and_neither_changes_anything(memsift, memory):
    for arguments in (["why", uuid4()], ["invalidate", memory[:7]], ["undo"], ["erase", "--document", "nothing"]):
        refused = memsift(*arguments, "--json", code=1)
        assert (refused.out, refused.err[:7]) == ("", "error: ")
    backup = memsift("backup", "create", "--json").json["path"]
    for arguments in (
        ["erase", "--text", "Swindon"],
        ["erase", "--text", "Timbuktu", "--purge-backups"],
        ["bulk", "invalidate"],
        ["document", "delete", "company"],
        ["backup", "restore", backup],
        ["backup", "delete", backup],
    ):
        for answer in (b"n\n", b""):
            assert "Aborted" in memsift(*arguments, code=1, stdin=answer).err
    for arguments in (
        ["erase"],
        ["erase", "--text", "Swindon", "--memory", memory],
        ["edit", memory],
        ["bulk", "delete"],
        ["check", "add", WHERE],
        ["document", "update", "company"],
        ["config", "timezone"],
    ):
        memsift(*arguments, code=2)
    assert facts(memsift) == [ACCOUNTANT, WAREHOUSE]


def test_a_failed_verification_exits_with_1_and_its_evidence_is_saved(memsift, memory, tmp_path):
    memsift("check", "add", WHERE, "--never", "Swindon", code=1)
    assert "FAIL" in memsift("check", "run", code=1).out
    for name in ("evidence.json", "evidence.md"):
        assert "Verification failed." in memsift("verify", "--gone", "Swindon", "--save", tmp_path / name, code=1).out
    assert json.loads((tmp_path / "evidence.json").read_text("utf-8"))["passed"] is False
    assert "| **fail** | No listed fact holds it |" in (tmp_path / "evidence.md").read_text("utf-8")
    memsift("verify", "--present", "Swindon", "--neighbour", uuid4(), code=1)
    assert "cannot write" in memsift("verify", "--present", "Swindon", "--save", tmp_path / "no" / "x", code=1).err

    memsift("config", "retain_extraction_mode=chunks")
    memsift("remember", WAREHOUSE)
    reply = memsift("invalidate", memory, "--json", code=1).json
    assert (reply["status"], reply["verification"]["passed"]) == ("invalidated", False)


def test_a_prefix_names_a_memory_and_the_list_says_what_replaced_it(memsift, memory):
    assert memory in memsift("why", memory[:8]).out
    memsift("correct", memory[:8], LEEDS)
    assert f"Replaced by: {LEEDS}" in memsift("list", "--state", "superseded").out


def test_a_restore_names_what_is_lost_before_it_asks_and_a_backup_can_be_deleted(memsift, memory):
    backup = memsift("backup", "create", "--json").json["path"]
    memsift("remember", "The van is blue.", "--bank", "work")
    memsift("invalidate", memory)
    asked = memsift("backup", "restore", backup, code=1, stdin=b"n\n").out
    for line in ("Banks that will be lost: work", "[lost] The van is blue.", f"[changed back] {WAREHOUSE}"):
        assert line in asked
    assert "1 of 2 shown" in memsift("backup", "restore", backup, "--limit", 1, code=1, stdin=b"n\n").out
    memsift("backup", "delete", backup, "--yes")
    assert not Path(backup).exists()
