"""Importing agents' sessions into a bank."""

import json

import pytest

from memsift.cli import importing
from memsift.transfer import batches
from tests.transfer.samples import (
    ALLERGY,
    FACT,
    RULE,
    SESSION,
    at,
    claude_code,
    openclaw,
    repository,
    said,
    text,
    write,
)

DOCUMENT = f"claude-code:{SESSION}"


@pytest.fixture
def home(tmp_path):
    """The newer session comes first by name."""
    kiln, folder = repository(tmp_path / "kiln"), tmp_path / ".claude/projects/-kiln"
    write(
        folder / f"{SESSION}.jsonl", claude_code(FACT, said("assistant", text("Noted.")), RULE, cwd=kiln, start=86400)
    )
    write(folder / "z.jsonl", claude_code(ALLERGY, session="z", cwd=tmp_path))
    return folder.parent.parent


def test_an_import_ends_with_what_the_agent_should_have_known(memsift, bank, home):
    printed = memsift("import", home).out
    again = memsift("import", home, "--json").json

    assert "Here are the 3 things that your agent should have known" in printed
    assert f"in studio/kiln; {DOCUMENT}, 2026-03-03" in printed
    learned = {each["text"]: (each["project"], each["document_id"]) for each in again["learned"]}
    assert list(learned).index(RULE) < list(learned).index(FACT)
    assert (learned[FACT], learned[ALLERGY]) == (("studio/kiln", DOCUMENT), (None, "claude-code:z"))
    assert (again["kept"], again["skipped"]) == (0, {"already in the bank": 4})
    assert {f"session:{SESSION}", "project:studio/kiln", "scope:project"} <= set(bank.fact("5544")["tags"])


def test_a_project_can_be_given_by_name_or_folder_or_left_out(memsift, banks, home, tmp_path):
    wheel = repository(tmp_path / "wheel", "git@example.com:studio/wheel")
    choices = {"a": ["--project", "glazes"], "b": ["--project", wheel], "c": ["--no-project"]}
    found = []
    for name, flags in choices.items():
        memsift("import", home, *flags, "--bank", name)
        found.append([tag for tag in banks(name).fact("5544")["tags"] if tag.startswith("project:")])

    assert found == [["project:glazes"], ["project:studio/wheel"], []]
    assert "not in a git repository" in " ".join(memsift("import", home, "--project", tmp_path, code=2).err.split())


def test_what_a_live_hook_stored_is_not_stored_again(memsift, bank, tmp_path):
    live = [{"role": "user", "content": words, "timestamp": at(40)} for words in (FACT, "yes")]
    item = {"content": json.dumps(live), "document_id": DOCUMENT, "update_mode": "append"}
    bank.post("/memories", items=[item | {"tags": [f"session:{SESSION}", "project:other", "scope:project"]}])
    path = write(tmp_path / "s.jsonl", claude_code(FACT, "yes", "yes", RULE, said("user", FACT, timestamp=at(900))))

    for _ in range(2):
        memsift("import", path)
        assert bank.passages(DOCUMENT) == [FACT, "yes", "yes", RULE, FACT]


def test_a_stopped_import_keeps_the_oldest_sessions_and_goes_on_when_run_again(memsift, bank, home, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)
    with monkeypatch.context() as patch:
        patch.setattr(importing.Client, "finish", interrupt)
        assert "Stopped." in memsift("import", home, code=130).err
    assert bank.facts() == [ALLERGY]

    assert len(memsift("import", home, "--json").json["learned"]) == 3
    assert bank.passages("claude-code:z") == [ALLERGY]


def test_an_older_openclaws_group_chat_keeps_its_speakers_and_a_cron_report_is_nobodys(memsift, bank, tmp_path):
    metadata = "{} (untrusted metadata):\n```json\n{}\n```\n\n"
    group = metadata.format("Conversation info", '{"is_group_chat": true}') + metadata.format(
        "Sender", '{"name": "Noor"}'
    )
    report = "System: [2026-03-02 09:00 UTC] Cron: Done.\n\n- Two kilns are cooling.\n\nWhich one is free?"
    turns = ({"message": {"role": "user", "content": text(each)}} for each in (group + ALLERGY, report))
    write(tmp_path / "chat.jsonl", openclaw(*turns))

    memsift("import", tmp_path / "chat.jsonl")

    assert bank.passages(f"openclaw:{SESSION}") == [ALLERGY, "Which one is free?"]
    assert bank.facts() == [f"Noor: {ALLERGY}"]
