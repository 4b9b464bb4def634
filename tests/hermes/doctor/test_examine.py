import json
import os
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from memsift.domain.time import system_clock
from memsift.text.hermes_memory import joined
from tests.hermes.doctor.conftest import column

NOTE = "The build server runs Debian 12."
TEA = "Prefers green tea."
GO, RUST = "Prefers code examples in Go.", "Prefers code examples in Rust."


def test_each_kind_of_fault_is_found_and_nothing_is_changed(doctor, profile):
    profile.write(
        [
            "The API server listens on port 8080.",
            "The database password is Hx7-plum-4471.",
            "Working on the importer: 3 of 8 files done, next step is the tests.",
            "用户喜欢简短的回答，不喜欢表情符号。",
            "The API server listens on port 9090.",
            "Moved the wiki to Outline in March 2025.",
            "Connect with psql and type Hx7-plum-4471 when asked.",
        ],
        ["对花生和虾过敏。", "On holiday until 3 May 2026.", "On holiday until 3 May 2027.", "对花生过敏。"],
    )
    before = {path: path.read_bytes() for path in profile.path.rglob("*") if path.is_file()}
    run = doctor("--json")
    verdicts = ["conflict", "secret", "stale", "misplaced", "conflict", "keep", "secret"]
    assert column(run.json, "MEMORY.md") == verdicts
    assert column(run.json, "MEMORY.md", "pair") == [4, None, None, None, 0, None, None]
    assert column(run.json, "USER.md") == ["keep", "stale", "keep", "redundant"]
    assert column(run.json, "USER.md", "pair") == [3, None, None, 0]
    for_people = doctor().out
    assert "2026-05-03, has passed" in for_people
    assert "plum" not in run.out + for_people
    assert {path: path.read_bytes() for path in profile.path.rglob("*") if path.is_file()} == before


def test_quiet_speaks_only_of_trouble(doctor, profile):
    assert "All is well" in doctor(code=0).out
    profile.write([NOTE], [TEA])
    run = doctor("--quiet", code=0)
    assert run.out + run.err == ""
    profile.write([NOTE, NOTE], [TEA])
    assert "word for word" in doctor("--quiet").out


@pytest.mark.parametrize(("limit", "warning"), [(49, None), (48, "nearly full"), (43, "1 characters over")])
def test_capacity_is_counted_as_hermes_counts_it(doctor, profile, limit, warning):
    profile.write([NOTE, "前端用 yarn。"])
    profile.configure(memory_char_limit=limit)
    file = doctor("--json", code=int(bool(warning))).json["files"]["MEMORY.md"]
    assert (file["used"], file["limit"]) == (44, limit)
    assert [warning in each for each in file["warnings"]] == [True] * bool(warning)


def test_an_entry_inside_another_cannot_be_addressed(doctor, profile):
    profile.write(["Uses Vim", NOTE, "Uses Vimium in the browser"])
    assert column(doctor("--json").json, "MEMORY.md", "inside") == [2, None, None]
    assert "cannot replace or remove it" in doctor().out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"\ufeff{NOTE}", "byte-order mark"),
        (f"{NOTE}\n\n§\nUse pnpm.", "blank line"),
        (f"{NOTE}\n§ \nUse pnpm.", "space"),
    ],
)
def test_a_file_that_trips_hermes_is_explained(doctor, profile, text, cause):
    profile.memory.write_text(text, "utf-8")
    assert cause in doctor().out


def test_windows_line_ends_change_nothing(doctor, profile):
    profile.memory.write_bytes(f"{NOTE}\r\n§\r\nUse pnpm.\r\n".encode())
    assert column(doctor("--json", code=0).json, "MEMORY.md", "text") == [NOTE, "Use pnpm."]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_another_encoding_is_named(doctor, profile, encoding):
    profile.user.write_bytes("Likes 绿茶".encode(encoding))
    assert "USER.md is not UTF-8" in doctor().err


def test_other_bad_input_is_named(doctor, memsift, profile):
    assert "not a Hermes home" in memsift("hermes", "doctor", profile.memory.parent, code=1).err
    assert "--json" in doctor("--fix", "--json", code=2).err
    profile.write(["x" * 200_001])
    assert "200,000" in doctor().err
    profile.write(map(str, range(3001)))
    assert "3,000 entries" in doctor().err
    profile.write([NOTE])
    (profile.path / "state.db").write_text("not a database")
    assert "state.db" in doctor(code=0).err
    profile.configure(user_char_limit="many")
    assert "memory.user_char_limit" in doctor().err


def test_a_file_of_50000_characters(doctor, profile):
    long_notes = [
        f"{name}: " + "the nightly job copies the logs to the archive host, " * 190 + "daily." for name in "abcde"
    ]
    profile.write([*long_notes, "The database password is Hx7-plum-4471."])
    profile.configure(memory_char_limit=60_000)
    file = doctor("--json").json["files"]["MEMORY.md"]
    assert file["used"] > 50_000
    assert (file["warnings"], file["entries"][-1]["verdict"]) == ([], "secret")


def test_the_active_profile_and_its_plugins_bank_are_used(doctor, profile, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    work = profile.path / "profiles" / "work"
    for folder in ("memories", "memsift"):
        (work / folder).mkdir(parents=True)
    (work / "memories" / "USER.md").write_text(joined([TEA, TEA]), "utf-8")
    (work / "memsift" / "config.json").write_text(json.dumps({"bank": "work"}))
    (profile.path / "active_profile").write_text("work\n")
    assert column(doctor("--json").json, "USER.md") == ["keep", "redundant"]
    assert os.environ["MEMSIFT_BANK"] == "work"
    assert column(doctor("--json", "--profile", "default", code=0).json, "USER.md") == []


SAID_GO, SAID_RUST = "I prefer code examples in Go.", "From now on, always write code examples in Rust."


@pytest.mark.parametrize(
    ("sessions", "actions"),
    [
        ([("2026-01-05", SAID_GO, GO), ("2026-02-05", SAID_RUST, RUST)], ["remove", "keep"]),
        ([("2026-01-05", SAID_RUST, RUST), ("2026-02-05", SAID_GO, GO)], ["keep", "remove"]),
        (
            [("2026-01-05", SAID_GO, GO), ("2026-02-05", "Why does this Rust code not compile?", RUST)],
            ["keep", "remove"],
        ),
        (
            [("2026-01-05", "Fix the bug in main.go", GO), ("2026-02-05", "I live in Porto.", RUST)],
            ["remove", "remove"],
        ),
        ([("2026-02-05", "Hello", RUST)], ["choose", "choose"]),
    ],
)
def test_the_users_latest_word_wins_a_conflict(doctor, profile, sessions, actions):
    profile.write(user=[GO, RUST])
    for session in sessions:
        profile.session(*session)
    assert column(doctor("--json").json, "USER.md", "action") == actions


def test_a_copied_call_or_a_scheduled_prompt_is_no_new_word(doctor, profile):
    profile.write(user=[GO, RUST])
    profile.session("2026-01-05", SAID_GO, GO, call_id="first")
    profile.session("2026-02-05", SAID_RUST, RUST)
    profile.session("2026-03-05", SAID_GO, GO, call_id="first")
    profile.session("2026-04-05", SAID_GO, GO, source="cron")
    assert column(doctor("--json").json, "USER.md", "action") == ["remove", "keep"]


def test_entries_are_dated_from_calls_and_prompts(doctor, profile):
    away = "Out of the office next week."
    profile.write([NOTE], [away, TEA])
    assert column(doctor("--json", code=0).json, "USER.md") == ["keep", "keep"]
    profile.session("2026-03-02", wrote=away)
    profile.session(
        "2026-04-01", prompt=f"Be kind.\n\n═══\nMEMORY\n═══\n{NOTE}\n\n═══\nUSER\n═══\n{away}\n§\n{TEA}\n\nEnd"
    )
    report = doctor("--json").json
    assert column(report, "USER.md") == ["stale", "keep"]
    assert column(report, "USER.md", "written_at") == ["2026-03-02T12:00:00+00:00", None]
    assert {*column(report, "USER.md", "seen_at"), *column(report, "MEMORY.md", "seen_at")} == {
        "2026-04-01T12:00:00+00:00"
    }


def test_entries_are_dated_from_the_prompts_of_a_newer_hermes(doctor, profile):
    profile.write([NOTE], [TEA])
    profile.session("2026-03-01", prompt=f"═══\n{NOTE}")
    profile.session("2026-04-01")
    with closing(sqlite3.connect(profile.path / "state.db")) as db, db:
        db.execute("CREATE TABLE system_prompts (hash TEXT PRIMARY KEY, prompt TEXT NOT NULL)")
        db.execute("ALTER TABLE sessions ADD COLUMN system_prompt_hash TEXT")
        db.execute("INSERT INTO system_prompts VALUES ('a1', ?)", [f"═══\n{TEA}"])
        db.execute("UPDATE sessions SET system_prompt_hash = 'a1' WHERE system_prompt IS NULL")
    report = doctor("--json", code=0).json
    assert column(report, "MEMORY.md", "seen_at") == ["2026-03-01T12:00:00+00:00"]
    assert column(report, "USER.md", "seen_at") == ["2026-04-01T12:00:00+00:00"]


def test_rules_and_headings_are_not_judged(doctor, profile):
    profile.write(["---", "## In progress", NOTE, "---", "✅", "**待办事项**"], ["---", TEA, "# Preferences\n\n---"])
    report = doctor("--json", code=0).json
    assert {*column(report, "MEMORY.md"), *column(report, "USER.md")} == {"keep"}


def test_a_login_in_shorthand_is_a_secret_and_a_folder_is_not(doctor, profile):
    profile.write(["Grafana is at 10.4.1.42 (admin/larchwood).", "Secrets are in the folder Vault2024."])
    assert column(doctor("--json").json, "MEMORY.md") == ["secret", "keep"]


@pytest.mark.parametrize(
    "entries",
    [
        [f"{NOTE} Backups go to the NAS. Ines owns the DNS zone.", f"{NOTE} Its disks are encrypted with LUKS."],
        ["Billing runs on Fly. The port is 8080.", "Search is hosted at Hetzner. The port is 9090."],
        ["Staging:\n- The port is 8080.", "Production:\n- The port is 9090."],
    ],
)
def test_entries_that_only_overlap_both_stay(doctor, profile, entries):
    profile.write(entries)
    assert column(doctor("--json", code=0).json, "MEMORY.md") == ["keep", "keep"]


def test_a_sentence_that_says_more_than_its_fault_is_not_removed(doctor, profile):
    mixed, said = (
        "The API server listens on port 8080, and logs go to /var/log/api.",
        "The API server listens on port 9090.",
    )
    profile.write([mixed, said])
    profile.session("2026-02-05", said, said)
    assert column(doctor("--json").json, "MEMORY.md", "action") == ["edit", "keep"]
    assert "by hand" in doctor("--fix", answers="y").out
    assert profile.read() == [[mixed, said], []]


def test_entries_are_dated_from_earlier_runs(doctor, profile, clock):
    profile.write(user=["Out of the office next week."])
    assert column(doctor("--json", code=0).json, "USER.md", "seen_at") == [None]
    clock.now = system_clock() + timedelta(days=30)
    assert column(doctor("--json").json, "USER.md") == ["stale"]


def test_the_real_hermess_history_is_read(doctor, profile, in_hermes):
    profile.write(user=[GO, RUST])
    call = {"name": "memory", "arguments": json.dumps({"action": "add", "target": "user", "content": RUST})}
    in_hermes(f"""
from hermes_state import SessionDB
db = SessionDB()
db.create_session("one", "cli", system_prompt=store.format_for_system_prompt("user"))
db.append_message("one", "user", {SAID_RUST!r})
print(db.append_message("one", "assistant", tool_calls=[{{"id": "1", "type": "function", "function": {call!r}}}]))
""")
    report = doctor("--json").json
    assert column(report, "USER.md", "action") == ["remove", "keep"]
    assert all(column(report, "USER.md", "seen_at"))
