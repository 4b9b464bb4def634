"""The hook, run as an agent runs it."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.support import CommandLine

RULE = "Always answer me in French."


@pytest.fixture
def installed(home, memsift, bank, relay, monkeypatch):
    monkeypatch.setenv("MEMSIFT_URL", relay.url)
    memsift("claude-code", "install", "--yes")
    monkeypatch.delenv("MEMSIFT_URL")


def test_rules_come_at_the_start_and_after_compaction_and_a_memory_comes_once(installed, session, bank):
    bank.say(f"{RULE}\n\nMy sister Odile is allergic to walnuts.")
    now = session()

    assert RULE in now.start()
    assert "walnuts" in now.say("What can I bake for Odile?")
    assert now.say("Is walnut cake fine for Odile?") == ""
    assert RULE in now.start("compact")
    assert "walnuts" in now.say("What can I cook for Odile?")


def test_a_session_hears_when_a_rule_that_it_was_given_no_longer_holds(installed, session, bank):
    bank.say(RULE)
    now = session()
    now.start()
    bank.patch(f"/memories/{bank.fact('French')['id']}", state="invalidated")

    assert "was ruled wrong" in now.say("Go on.")


def test_only_what_the_person_typed_is_stored(installed, session, bank):
    now = session()
    now.send("UserPromptSubmit", prompt="<task-notification>Always use tabs.</task-notification>")
    now.send("UserPromptSubmit", prompt="Always use spaces.", agent_id="helper")
    now.send("UserPromptSubmit", prompt="<ide_selection>x = 1</ide_selection>Error: 这里为什么报错？")
    now.send("PostToolUse", tool_response={"answers": {"Which queue should billing use?": "Celery"}})
    now.send("Stop", last_assistant_message="Done.")

    assert bank.passages("claude-code:one") == [
        "Error: 这里为什么报错？",
        "Which queue should billing use?",
        "Celery",
        "Done.",
    ]


def test_a_resumed_session_is_not_given_its_rules_again(installed, session, bank):
    bank.say(RULE)
    assert RULE in session().start()
    assert session().start("resume") == ""


def test_private_text_stays_out_when_the_reply_repeats_it_and_so_does_a_key_that_is_cut(installed, session, bank):
    now, key = session(), "\n".join(["-----BEGIN PRIVATE KEY-----", *["Zm9v" * 16] * 25, "-----END PRIVATE KEY-----"])
    now.send("UserPromptSubmit", prompt="<private>I owe Wexford 5000 euros.</private> Which budget tool is good?")
    session(name="other").say("Hello.")
    now.send("PostToolUseFailure", tool_input={"command": "cat id"}, error=f"Exit code 1\n{key}\nNo such file")
    now.send("Stop", last_assistant_message="Since you owe Wexford 5000 euros, try a spreadsheet.")

    stored = str(bank.passages("claude-code:one"))
    assert "No such file" in stored
    assert "Wexford" not in stored
    assert "Zm9v" not in stored


def test_the_turn_of_an_agent_that_was_killed_is_stored_by_a_later_session(installed, session, bank, home):
    session().send("UserPromptSubmit", prompt="My dog is called Biscuit.")
    os.utime(home / ".claude/memsift/turns/one.jsonl", (0, 0))
    session(name="two").start()

    assert bank.passages("claude-code:one") == ["My dog is called Biscuit."]


def test_a_worktree_inside_the_agents_home_is_a_project(installed, session, bank, repository):
    session(repository(".claude/worktrees/shop", "git@example.com:acme/shop")).say("This repo deploys to Fly.io.")
    bank.settle()

    assert bank.fact("Fly.io")["project"] == "acme/shop"


def test_turns_wait_through_an_outage_and_rules_follow_when_it_ends(installed, session, bank, relay):
    bank.say(RULE)
    relay.mode, now = "down", session()
    assert now.start() == now.say("My dog is called Biscuit.") == ""
    assert len(now.spooled) == 1

    relay.mode = "up"
    assert RULE in now.say("Go on.")
    assert bank.passages("claude-code:one") == ["My dog is called Biscuit.", "Noted.", "Go on.", "Noted."]
    assert now.spooled == []


def test_a_server_that_hangs_does_not_hold_the_prompt(installed, session, relay, home):
    settings = home / ".claude/memsift/config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"recall_seconds": 0.3}))
    relay.mode, now = "hung", session()

    assert now.send("UserPromptSubmit", prompt="My dog is called Biscuit.") == now.send("SessionEnd") == ""
    assert len(now.spooled) == 1


@pytest.mark.parametrize(
    "stdin",
    [b"", b"\xff\xfe", b"[]", b'{"hook_event_name": "New", "session_id": "a"}', b'{"hook_event_name": "Stop"}'],
)
def test_no_payload_makes_it_fail(session, stdin):
    assert session().run(stdin) == ""


def test_it_imports_no_library():
    code = "import sys; known = {*sys.modules}; import memsift.agents.hook; print(*sys.modules.keys() - known)"
    loaded = {
        name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()
    }
    assert loaded - sys.stdlib_module_names == {"memsift"}


def test_code_in_the_repository_is_not_run(installed, repository, home):
    (folder := repository("shop")).joinpath("json.py").write_text("open('ran', 'w')")
    [group] = json.loads((home / ".claude/settings.json").read_text())["hooks"]["Stop"]

    subprocess.run(group["hooks"][0]["command"], shell=True, cwd=folder, input=b"{}", check=True)

    assert not (folder / "ran").exists()


@pytest.mark.slow
def test_hooks_start_one_server_and_leave_nothing_else_running(home, session, monkeypatch, capsys):
    monkeypatch.setenv("MEMSIFT_PORT", "0")
    CommandLine(monkeypatch, capsys)("claude-code", "install", "--yes")

    def running():
        found = psutil.process_iter(["environ", "cmdline", "pid"])
        return [
            each for each in found if (each.info["environ"] or {}).get("HOME") == str(home) and each.pid != os.getpid()
        ]

    try:
        for name in ("one", "two"):
            session(name=name).start()
            session(name=name).say(RULE)
        assert [each.info["cmdline"][1:4] for each in running()] == [["-m", "memsift", "serve"]]
        assert session().spooled == []
    finally:
        for process in (ours := running()):
            process.terminate()
        psutil.wait_procs(ours)
