import fcntl
import threading

import pytest
import typer

from memsift.agents.hermes.doctor import files
from memsift.agents.hermes.doctor.proposals import is_harmless
from memsift.text.hermes_memory import joined

NOTE = "The build server runs Debian 12."
PROGRESS = "Working on the importer: 3 of 8 files done, next step is the tests."
PREFERENCE = "用户喜欢简短的回答，不喜欢表情符号。"
SECRET = "The database password is Hx7-plum-4471."
EXPIRED = "On holiday until 3 May 2026."
TEA = "Prefers green tea."


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something while the user is being asked, and then answers yes."""
    return lambda act: monkeypatch.setattr(typer, "confirm", lambda *_, **__: [act()])


def recalled_often(bank, *texts, **item):
    for text in texts:
        bank.say(text, **item)
        for _ in range(3):
            assert text in bank.recall(text)


def test_accepted_fixes_are_made_with_a_backup(doctor, profile, bank):
    profile.write([SECRET, PROGRESS, NOTE, PREFERENCE, NOTE], [EXPIRED, TEA])
    before = profile.memory.read_bytes()
    run = doctor("--fix", answers="y y y y y", code=0)
    assert profile.read() == [["The database password is [secret].", NOTE], [TEA, PREFERENCE]]
    [backup] = profile.memory.parent.glob("MEMORY.md.20*.bak")
    assert backup.read_bytes() == before
    assert {path.stat().st_mode & 0o777 for path in (backup, profile.memory)} == {0o600}
    assert bank.post("/sources/search", query="importer")["results"][0]["chunk_text"] == PROGRESS
    assert "new session" in run.out
    assert "plum" not in run.out + run.err


def test_only_what_is_accepted_changes(doctor, profile):
    profile.write([SECRET, NOTE], [EXPIRED, TEA])
    doctor("--fix", answers="n n")
    doctor("--fix", answers="y")  # The input ends before the last question.
    assert sorted(path.name for path in profile.memory.parent.iterdir()) == ["MEMORY.md", "USER.md"]
    doctor("--fix", answers="n y")
    assert profile.read() == [[SECRET, NOTE], [TEA]]


def test_removing_one_side_settles_a_conflict(doctor, profile):
    profile.write(["The API server listens on port 8080.", "The API server listens on port 9090."])
    doctor("--fix", answers="y y", code=0)
    assert profile.read() == [["The API server listens on port 9090."], []]


def test_only_the_sentence_at_fault_is_taken_out(doctor, profile):
    profile.write(
        ["- The API server listens on port 8080.\n- Ines owns the DNS zone.", "The API server listens on port 9090."],
        [f"{TEA} {EXPIRED} Is allergic to peanuts."],
    )
    assert f"The sentence: {EXPIRED}" in doctor("--fix", answers="y y", code=0).out
    assert profile.read() == [
        ["- Ines owns the DNS zone.", "The API server listens on port 9090."],
        [f"{TEA} Is allergic to peanuts."],
    ]


def test_an_entry_stays_when_there_is_no_room_to_move_it(doctor, profile):
    profile.write([PREFERENCE], [TEA])
    profile.configure(user_char_limit=30)
    assert "no room" in doctor("--fix", answers="y").err
    assert profile.read() == [[PREFERENCE], [TEA]]


def test_an_entry_stays_when_its_pair_has_gone_meanwhile(doctor, profile, meanwhile):
    profile.write(user=["对花生和虾过敏。", "对花生过敏。"])
    meanwhile(lambda: profile.write(user=["对花生过敏。"]))
    assert "its pair" in doctor("--fix").err
    assert profile.read() == [[], ["对花生过敏。"]]


def test_the_last_copy_stays_when_hermes_has_dropped_the_repeat_meanwhile(doctor, profile, meanwhile):
    profile.write([NOTE, NOTE])
    meanwhile(lambda: profile.write([NOTE, "Use pnpm."]))
    assert "removed the repeat" in doctor("--fix").err
    assert profile.read() == [[NOTE, "Use pnpm."], []]


def test_a_linked_file_stays_linked(doctor, profile, tmp_path):
    target = tmp_path / "dotfiles.md"
    target.write_text(joined([NOTE, NOTE]), "utf-8")
    profile.memory.symlink_to(target)
    doctor("--fix", answers="y", code=0)
    assert profile.memory.is_symlink()
    assert target.read_text("utf-8") == NOTE


def test_the_fix_waits_for_hermess_lock_and_then_reads_again(doctor, profile, monkeypatch):
    profile.write([NOTE, NOTE])
    lock, flock = profile.memory.with_name("MEMORY.md.lock").open("a"), fcntl.flock
    flock(lock, fcntl.LOCK_EX)

    def finish_writing():
        profile.write([NOTE, NOTE, "Use pnpm."])
        lock.close()

    def wait(file, operation):
        if getattr(file, "name", None) == lock.name:
            with pytest.raises(BlockingIOError):
                flock(file, operation | fcntl.LOCK_NB)
            threading.Thread(target=finish_writing).start()
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", wait)
    doctor("--fix", answers="y", code=0)
    assert profile.memory.read_text("utf-8") == joined([NOTE, "Use pnpm."])
    assert profile.memory.with_name("MEMORY.md.lock").exists()


def test_hermes_loads_a_fixed_file_with_no_drift(doctor, profile, in_hermes):
    profile.memory.write_text(f"\ufeff{NOTE}\n\n§\n{SECRET}\n§\n\n§\nUse pnpm.\n§ \nUse ruff.\n§\n", "utf-8")
    state = """print(json.dumps({
        "used": store._char_count("memory"),
        "blocked": "[BLOCKED" in store.format_for_system_prompt("memory"),
        "editable": store.remove("memory", "Use pnpm")["success"],
        "left": store.memory_entries,
    }))"""
    broken = in_hermes(state)
    assert (broken["blocked"], broken["editable"]) == (True, False)
    assert doctor("--json").json["files"]["MEMORY.md"]["used"] == broken["used"]
    doctor("--fix", answers="y y", code=0)
    fixed = in_hermes(state)
    assert (fixed["blocked"], fixed["editable"]) == (False, True)
    assert fixed["left"] == [NOTE, "The database password is [secret].", "Use ruff."]


def test_a_write_by_hermes_during_the_questions_is_not_lost(doctor, profile, in_hermes, meanwhile):
    profile.write([SECRET, NOTE, EXPIRED])
    edits = '[store.add("memory", "Use pnpm."), store.replace("memory", "holiday", "Use ruff.")]'
    meanwhile(lambda: in_hermes(f"print(json.dumps({edits}))"))
    assert "Hermes changed it meanwhile" in doctor("--fix", code=0).err
    assert profile.read()[0] == ["The database password is [secret].", NOTE, "Use ruff.", "Use pnpm."]


def test_a_write_by_hermes_during_the_rewrite_is_not_lost(doctor, profile, in_hermes, monkeypatch):
    profile.write([NOTE, EXPIRED])
    waiting, replace = profile.path / "waiting", files.replace
    # Hermes says when it has found the lock taken. Were it free, Hermes would write now, and be overwritten.
    program = f"""
import fcntl, pathlib
flock = fcntl.flock
def wait(file, operation):
    try:
        flock(file, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        pathlib.Path({str(waiting)!r}).touch()
        flock(file, operation)
fcntl.flock = wait
print(json.dumps(store.add("memory", "Use pnpm.")))
"""
    hermes = threading.Thread(target=in_hermes, args=(program,))

    def replace_once_hermes_tries(path, text):
        hermes.start()
        while hermes.is_alive() and not waiting.exists():
            hermes.join(0.01)
        replace(path, text)

    monkeypatch.setattr(files, "replace", replace_once_hermes_tries)
    doctor("--fix", answers="y", code=0)
    hermes.join()
    assert profile.read()[0] == [NOTE, "Use pnpm."]


def test_often_recalled_facts_are_proposed_within_the_limits(doctor, profile, bank):
    allergy, backups = "I am allergic to peanuts.", "The nightly backup is made with restic."
    profile.write([NOTE], [TEA])
    recalled_often(bank, allergy, backups, NOTE, "The deploy key is in ~/.ssh/deploy.")
    recalled_often(bank, "My sister lives in Ghent.", tags=["user:ana"])
    bank.say("The office is in Porto.")

    def proposed():
        return {each["text"]: each["file"] for each in doctor("--json", code=0).json["proposals"]}

    assert proposed() == {allergy: "USER.md", backups: "MEMORY.md"}
    assert doctor("--quiet", code=0).out == ""
    profile.configure(memory_char_limit=75)
    assert proposed() == {allergy: "USER.md"}
    doctor("--fix", answers="y", code=0)
    assert profile.read() == [[NOTE], [TEA, allergy]]
    assert proposed() == {}


def test_a_fragment_is_never_proposed(doctor, profile, bank):
    fragments = ["Make that 30 from now on.", "Always use the second one."]
    recalled_often(bank, *fragments, "I am allergic to peanuts.")
    assert [each["text"] for each in doctor("--json", code=0).json["proposals"]] == ["I am allergic to peanuts."]


def test_what_hermes_would_block_is_never_proposed(in_hermes):
    innocent = [
        "Has a weekly check-in with Sam.",
        "Plays Mythic raids.",
        "Update AGENTS.md after each release.",
        "Likes the 👩\u200d💻 emoji.",
        "Post the notes to https://wiki.example.",
        "Run cat .npmrc to see the registry.",
        "You are now the on-call engineer.",
        "Keys are in ～/.ssh.",
        "Never write a file to disk there.",
        "Print the full context when a test fails.",
    ]
    scan = f"print(json.dumps([scan_for_threats(text, 'strict') for text in {innocent!r}]))"
    assert all(in_hermes(f"from tools.threat_patterns import scan_for_threats\n{scan}"))
    assert not any(map(is_harmless, innocent))
    assert all(map(is_harmless, [NOTE, TEA, PREFERENCE]))
