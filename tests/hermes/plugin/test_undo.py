"""Hermes's /undo, and whose settings and memories a session gets."""

import sqlite3
from contextlib import closing

import pytest

from memsift.cli import output

TURNS = ("I live in Dundee.", "I have moved, I live in Perth now.", "My cat is called Miso.")


def record(profile, *rows):
    """Hermes's own tables, as far as they are read."""
    with closing(sqlite3.connect(profile / "state.db")) as db, db:
        db.execute("CREATE TABLE sessions (source, user_id)")
        db.execute("INSERT INTO sessions VALUES ('cli', NULL), ('telegram', '4417'), ('discord', 'guest')")
        db.execute(
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, active, compacted, timestamp)"
        )
        times = {text: time for time, (text, _) in enumerate(rows)}
        timed = [(text, active, times[text]) for text, active in rows]
        db.executemany("INSERT INTO messages VALUES (NULL, 'one', 'user', ?, ?, 0, ?)", timed)


@pytest.mark.parametrize("is_told", [True, False], ids=["terminal", "gateway"])
def test_undone_turns_go_and_what_they_replaced_returns(agent, bank, profile, is_told):
    session = agent()
    for turn in TURNS:
        session.say(turn)
    session.hear("")
    bank.settle()
    assert TURNS[0] not in bank.facts()

    record(profile, (TURNS[0], 1), (TURNS[1], 0), (TURNS[2], 0), ("A turn that was interrupted.", 0))
    if is_told:
        session.hooks.on_session_switch("one", rewound=True)
    else:
        session.leave()
        session = agent()
        session.hear("hello")
    session.leave()
    assert bank.facts(state="all") == bank.facts() == [TURNS[0]]
    assert not set(TURNS[1:]) & set(bank.passages("one"))


@pytest.mark.parametrize("is_active", [True, False], ids=["kept", "undone afterwards"])
def test_a_turn_that_compression_copied_is_undone_only_with_its_copy(agent, bank, profile, is_active):
    session = agent()
    session.say(TURNS[2])
    record(profile, (TURNS[2], 0), (TURNS[2], is_active))
    session.hear("hello")
    session.leave()
    bank.settle()
    assert bank.facts() == ([TURNS[2]] if is_active else [])


def test_with_no_record_it_is_the_last_turn_with_what_its_tools_remembered(agent, bank):
    session = agent()
    session.say(TURNS[0])
    session.hooks.handle_tool_call("memsift_remember", {"text": "The kiln is electric."})
    session.say(TURNS[2])
    session.hooks.on_session_switch("one", rewound=True)
    session.leave()
    bank.settle()
    assert bank.facts() == [TURNS[0]]


@pytest.mark.parametrize(("launched_in", "expected"), [("", "theirs"), ("profiles/other", "default")])
def test_the_environment_is_only_the_launching_profiles(agent, profile, monkeypatch, launched_in, expected):
    monkeypatch.setenv("HERMES_HOME", str(profile / launched_in))
    monkeypatch.setenv("MEMSIFT_BANK", "theirs")
    assert f'"bank": "{expected}"' in agent().hooks.handle_tool_call("memsift_health", {})


def test_the_installer_asks_which_chat_user_shares_the_terminals_memories(memsift, bank, profile, monkeypatch):
    record(profile)
    monkeypatch.setattr(output, "can_ask", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question, *_, **__: "telegram user 4417" in question)
    memsift("hermes", "install")
    bank.say(TURNS[0])
    assert [bank.facts(owner=owner) for owner in ("4417", "guest")] == [[TURNS[0]], []]
