"""What each reader takes for the user's words, and which files it opens."""

import json
import shutil
import sqlite3
from contextlib import closing
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsift.agents.claude_code import prompts as claude_code_prompts
from memsift.agents.codex import prompts as codex_prompts
from memsift.agents.common.prompts import turn_block
from memsift.agents.openclaw import prompts as openclaw_prompts
from memsift.domain.errors import InvalidError, MemsiftError, TooLargeError
from memsift.transfer import input_path
from memsift.transfer.input_path import zstd
from tests.transfer.samples import (
    AIDER,
    ALLERGY,
    FACT,
    MEM0,
    RULE,
    SESSION,
    SPECSTORY,
    at,
    chatgpt,
    claude,
    claude_code,
    codex,
    event,
    item,
    openclaw,
    projects,
    read,
    repository,
    said,
    text,
    turns,
    write,
)

RECORD = {"date": "2026-03-01", "id": "7", "origin": "user", "text": "I live in Leeds."}
RECALLED = turn_block({"lapsed": [], "memories": [RECORD], "conflicts": []}, [], [])
REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def result(words, **more):
    return said("user", [{"type": "tool_result", "tool_use_id": "t", "content": words, "is_error": True}], **more)


def call(command):
    return said("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}])


def queued(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content, "uuid": None}


@pytest.mark.parametrize(
    ("prompts", "prompt", "typed"),
    [
        (claude_code_prompts, f"<system-reminder>\n{RECALLED}\n</system-reminder>\n{RULE}", RULE),
        (claude_code_prompts, f"<ide_selection>a = 1</ide_selection>{RULE}", RULE),
        (claude_code_prompts, f"<command-name>/pr</command-name>\n<command-args>{RULE}</command-args>", RULE),
        (claude_code_prompts, f"/pr {RULE}", RULE),
        (claude_code_prompts, "/tmp is full", "/tmp is full"),
        (claude_code_prompts, "What is a <system-reminder> tag?", "What is a <system-reminder> tag?"),
        (claude_code_prompts, "<agent-notification>\n<id>1</id></agent-notification>\nRead the output.", ""),
        (claude_code_prompts, "Implement the following plan:\n\nUse tabs.", ""),
        (claude_code_prompts, "[Request interrupted by user]", ""),
        (claude_code_prompts, "<bash-stdout>I like tea</bash-stdout><bash-stderr></bash-stderr>", ""),
        (
            codex_prompts,
            f"# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\n{RULE}",
            RULE,
        ),
        (codex_prompts, "# AGENTS.md instructions for /kiln\n\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>", ""),
        (codex_prompts, '<hook_prompt id="1">Go on.</hook_prompt>', ""),
        (
            openclaw_prompts,
            f'Sender: ⟦openclaw:ctx⟧\n```json\n{{"a": 1}}\n```\n\n[Mon 2026-03-02 09:00 UTC] {RULE}',
            RULE,
        ),
        (openclaw_prompts, f"{RECALLED}\n\n{RULE}", RULE),
        (openclaw_prompts, "[Mon 2026-03-02 09:00 UTC] [OpenClaw heartbeat poll]", ""),
        (openclaw_prompts, "[cron:7 digest] I want the news.", ""),
        (openclaw_prompts, 'A background task "glazes" just completed successfully.\n\nFindings:\nI use tenmoku.', ""),
        (openclaw_prompts, f"ou_{'5d' * 16}: {RULE}\n\n[System: The bot lacks a permission.]", RULE),
    ],
)
def test_only_what_was_typed_is_left_of_a_prompt(prompts, prompt, typed):
    assert prompts.typed(prompt) == typed


def test_claude_code_keeps_what_the_person_typed_wherever_it_is_logged(tmp_path):
    mid_turn = {"type": "queued_command", "commandMode": "prompt", "prompt": text(ALLERGY)}
    lines = claude_code(
        said("user", "A skill's text.", isMeta=True),
        RULE,
        said("assistant", [{"type": "thinking", "thinking": "Hm."}, *text("I will look.")]),
        call("make test"),
        result("Exit code 2\n" + "compiling\n" * 500 + "no rule to make target"),
        result(REJECTED + "Use pnpm, never npm."),
        result("", toolUseResult={"questions": [], "answers": {"Which database?": "SQLite (Recommended)"}}),
        said("user", [{"type": "tool_result", "content": REJECTED + "A file that was read."}]),
        {"type": "attachment", "attachment": mid_turn},
        {"type": "attachment", "attachment": mid_turn | {"origin": {"kind": "peer"}}},
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [RECALLED]}},
        {"type": "system", "subtype": "compact_boundary", "parentUuid": None},
        said("user", "A summary.", isCompactSummary=True),
        {"type": "of-the-future"},
        FACT,
        said("user", "A subagent's task.", isSidechain=True),
    )
    path = write(tmp_path / "any-name.jsonl", lines)
    path.write_bytes(path.read_bytes() + '{"type": "user", "message": "花'.encode()[:-1])

    found = turns(path)

    role, failed = found.pop(2)
    assert (role, failed[:12], failed[-22:], len(failed) < 700) == (
        "tool",
        "$ make test\n",
        "no rule to make target",
        True,
    )
    assert found == [
        *[("user", RULE), ("assistant", "I will look."), ("user", "Use pnpm, never npm.")],
        *[("assistant", "Which database?"), ("user", "SQLite"), ("user", ALLERGY), ("user", FACT)],
    ]
    assert read(path).warnings == []


def test_claude_code_drops_a_rewound_branch_but_not_what_follows_a_damaged_line(tmp_path):
    lines = claude_code(
        *(RULE, said("assistant", text("Yes.")), "A prompt that was edited.", said("assistant", text("Gone."))),
        *(said("user", FACT, parentUuid="1"), said("assistant", text("Damaged.")), ALLERGY),
    )
    path = write(tmp_path / "s.jsonl", lines)
    path.write_text(path.read_text("utf-8").replace('Damaged."', "Damaged."), "utf-8")

    assert turns(path) == [("user", RULE), ("assistant", "Yes."), ("user", FACT), ("user", ALLERGY)]
    assert read(path).warnings[0].endswith("line 6")


def test_older_claude_code_logs_a_mid_turn_prompt_only_in_its_queue(tmp_path):
    lines = claude_code(
        *(RULE, queued("enqueue", "Taken back."), queued("popAll"), queued("enqueue", "/exit")),
        *(queued("enqueue", FACT), queued("remove"), queued("enqueue", ALLERGY), queued("dequeue"), ALLERGY),
    )

    assert turns(write(tmp_path / "s.jsonl", lines)) == [("user", RULE), ("user", FACT), ("user", ALLERGY)]


def test_legacy_codex_is_read_from_its_events_without_what_was_rolled_back(tmp_path):
    run = {"type": "function_call", "call_id": "c", "arguments": json.dumps({"command": ["bash", "-lc", "make"]})}
    output = {"type": "function_call_output", "call_id": "c", "output": "Exit code: 2\nWall time: 1\nOutput:\nno rule"}
    lines = codex(
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": text("Harness.")}},
        event("user_message", message=RULE),
        *({"type": "response_item", "payload": payload} for payload in (run, output)),
        *(event("agent_message", message="Yes."), event("user_message", message="Rolled back.")),
        *(event("agent_message", message="Gone."), event("thread_rolled_back", num_turns=1)),
        event("user_message", message=FACT),
    )
    path = tmp_path / "rollout.jsonl.zst"
    path.write_bytes(zstd.compress(write(tmp_path / "plain", lines).read_bytes()))

    assert turns(path) == [("user", RULE), ("tool", "$ make\nno rule"), ("assistant", "Yes."), ("user", FACT)]


def test_a_codex_home_gives_its_sessions_as_they_were_continued_and_its_memory(tmp_path):
    home, paginated = repository(tmp_path / "codex"), {"history_mode": "paginated"}
    git = {"repository_url": "https://example.com/Studio/Wheel.git"}
    first = codex(item("UserMessage", RULE), item("UserMessage", "Rolled back."), git=git, **paginated)
    base = {"thread_id": SESSION, "end_ordinal_exclusive": 2}
    write(home / f"sessions/2026/03/02/rollout-a-{SESSION}.jsonl", first)
    later = codex(event("task_started"), item("UserMessage", FACT), history_base=base, git=git, **paginated)
    write(home / f"sessions/2026/03/03/rollout-b-{SESSION}_2.jsonl", later)
    spawned = codex(item("UserMessage", "A task."), id="child", source={"subagent": "review"})
    write(home / "archived_sessions/rollout-c.jsonl", spawned)
    for name in ("AGENTS.md", "memories/MEMORY.md", "skills/a/SKILL.md", "history.jsonl", "auth.json"):
        write(home / name, ALLERGY)

    assert turns(home / "sessions") == [("user", RULE), ("user", FACT)]
    assert projects(home) == {f"codex:{SESSION}": "studio/wheel", "AGENTS.md": None, "MEMORY.md": None}


@pytest.mark.parametrize("zipped", [False, True])
def test_a_claude_home_gives_its_sessions_and_memory_each_in_its_project(tmp_path, zipped):
    kiln, home = repository(tmp_path / "kiln"), repository(tmp_path / "user/.claude", "git@example.com:me/dotfiles")
    wheel = repository(tmp_path / "the.wheel", "git@example.com:studio/wheel")
    write(home / f"projects/-kiln/{SESSION}.jsonl", claude_code(RULE, cwd=kiln))
    write(home / "projects/-gone/b.jsonl", claude_code(RULE, session="b", branch="main"))
    write(home / "projects/-gone/c.jsonl", claude_code(RULE, session="c", cwd=tmp_path))
    dashed = "".join(letter if letter.isalnum() else "-" for letter in str(wheel))
    never = ("plugins/a/README.md", "skills/a/SKILL.md", "plans/a.md", f"projects/-kiln/{SESSION}/tool-results/a.txt")
    for name in ("CLAUDE.md", "projects/-kiln/memory/ports.md", f"projects/{dashed}/memory/belts.md", *never):
        write(home / name, FACT)
    path = tmp_path / shutil.make_archive(str(tmp_path / "home"), "zip", home.parent) if zipped else home

    assert projects(path) == {
        f"claude-code:{SESSION}": "studio/kiln",
        "claude-code:b": "/gone/kiln",
        "claude-code:c": None,
        "CLAUDE.md": None,
        "ports.md": "studio/kiln",
        "belts.md": "studio/wheel",
    }
    assert "a.txt" not in projects(home / "projects/-kiln")


CLAW = [
    said("user", text(RULE)),
    said("assistant", [{"type": "toolCall", "id": "t", "arguments": {"command": "make"}}]),
    {"message": {"role": "toolResult", "toolCallId": "t", "content": text("no rule"), "details": {"exitCode": 2}}},
    said("assistant", text("[[reply_to_current]] Yes.")),
    said("user", "Taken back."),
    {"type": "leaf", "targetId": "3"},
    said("user", "[OpenClaw heartbeat poll]"),
    said("assistant", text("The inbox is empty.")),
    {"message": {"role": "user", "content": "I am another agent.", "provenance": {"kind": "inter_session"}}},
    {"type": "compaction", "summary": "A summary."},
    said("user", f"{RECALLED}\n\n{FACT}"),
    said("assistant", text("NO_REPLY")),
]


def test_an_openclaw_home_gives_the_same_from_sqlite_and_json_lines(tmp_path):
    home = tmp_path / ".openclaw"
    workspace = repository(home / "workspace")
    write(home / "agents/main/sessions/old.jsonl", openclaw(*CLAW, session="old", cwd=workspace))
    (home / "agents/main/agent").mkdir()
    with closing(sqlite3.connect(home / "agents/main/agent/openclaw-agent.sqlite")) as database, database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)")
        database.execute("CREATE TABLE session_windows (session_id, session_key)")
        for name, key in (("rewound", "agent:main:main"), ("new", "agent:main:main"), ("nightly", "agent:main:cron:1")):
            database.execute("INSERT INTO session_windows VALUES (?, ?)", (name, key))
            for seq, line in enumerate(map(json.dumps, openclaw(*CLAW, session=name, cwd=workspace))):
                either = (None, zstd.compress(line.encode())) if seq % 2 else (line, None)
                database.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?)", (name, seq, *either))
    entries = (
        ("YYYY-MM-DD", "active", "Prefer ..."),
        ("2026-01-05", "superseded", "Old."),
        ("2026-03-01", "active", RULE),
    )
    profile = "".join(f"<!-- observed: {day} | status: {status} -->\n\n- {words}\n" for day, status, words in entries)
    write(workspace / "USER.md", f"# USER.md\n\nBegin each directive with a verb.\n\n{profile}")
    for name in ("memory/2026-02-01.md", "AGENTS.md", "SOUL.md", "skills/a/SKILL.md"):
        write(workspace / name, FACT)

    expected = [("user", RULE), ("tool", "$ make\nno rule"), ("assistant", "Yes."), ("user", FACT)]
    assert turns(tmp_path / shutil.make_archive(str(tmp_path / "agents"), "zip", home / "agents")) == 2 * expected
    assert projects(home) == dict.fromkeys(("2026-02-01.md", "openclaw:new", "openclaw:old", "USER.md"))
    assert [note.content for note in read(workspace).notes] == [FACT, f"- {RULE}"]


def test_a_repository_gives_its_hidden_histories_and_instructions_to_its_project(tmp_path):
    kiln = repository(tmp_path / "kiln")
    story, aider = write(kiln / ".specstory/history/ports.md", SPECSTORY), write(kiln / ".aider.chat.history.md", AIDER)
    for name in (
        "AGENTS.md",
        ".claude/rules/style.md",
        ".claude/commands/pr.md",
        ".specstory/history/.what-is-this.md",
    ):
        write(kiln / name, RULE)
    (kiln / "CLAUDE.md").symlink_to("AGENTS.md")

    assert turns(story) == [("user", FACT), ("assistant", "I set the port."), ("user", ALLERGY)]
    assert turns(aider) == [
        ("user", FACT),
        ("assistant", "#### Step one\nSet the port."),
        ("user", f"{RULE}\n{ALLERGY}"),
    ]
    names = ("aider:2026-03-02T09:00:00", f"specstory:{SESSION}", "aider:2026-03-03T10:00:00", "AGENTS.md", "style.md")
    assert projects(kiln) == dict.fromkeys(names, "studio/kiln")
    assert len(read(kiln).notes) == len(names)


PROFILE = {"content_type": "user_editable_context", "user_instructions": f"The user provided this:\n```{RULE}```"}
HIDDEN = {"metadata": {"is_visually_hidden_from_conversation": True}}
CHAT = chatgpt(
    "ports",
    *(("user", PROFILE, HIDDEN), ("user", "Edited away."), ("assistant", "Gone."), ("user", FACT, {"parent": "0"})),
    *(("assistant", "search('ports')", {"recipient": "web"}), ("tool", "I like tea.")),
    ("assistant", "Yes.\ue200cite\ue202turn0search1\ue201"),
    day=1,
)
CONVERSATION = claude(
    {"sender": "human", "text": FACT, "attachments": [{"extracted_content": "I like tea."}]},
    {"sender": "assistant", "text": "Hm. Yes.", "content": [{"type": "thinking", "thinking": "Hm."}, *text("Yes.")]},
    {"sender": "human", "content": text("Edited away.")},
    {"sender": "human", "content": text(ALLERGY), "parent_message_uuid": "1"},
)


def test_a_chatgpt_export_is_read_oldest_first_across_its_shards(tmp_path):
    with ZipFile(path := tmp_path / "export.zip", "w") as export:
        export.writestr("conversations-000.json", json.dumps([chatgpt("late", ("user", "Later."), day=2), CHAT]))
        export.writestr("conversations-001.json", json.dumps([chatgpt("early", ("user", ALLERGY))]))
        for name in ("chat.html", "file-1-notes.md"):
            export.writestr(name, "An attachment.")

    assert [words for _, words in turns(path)] == [ALLERGY, RULE, FACT, "Yes.", "Later."]


def test_a_claude_export_gives_its_conversations_and_memories(tmp_path):
    path = write(tmp_path / "export/conversations.json", json.dumps([CONVERSATION]))
    write(
        path.with_name("memories.json"), json.dumps([{"conversations_memory": RULE, "project_memories": {"p": FACT}}])
    )
    write(path.with_name("users.json"), json.dumps([{"full_name": "Lin"}]))

    assert turns(path) == [("user", FACT), ("assistant", "Yes."), ("user", ALLERGY)]
    memories = [(note.document_id, note.content) for note in read(path.parent).notes[1:]]
    assert memories == [("claude:memories", RULE), ("claude:memories:p", FACT)]


@pytest.mark.parametrize("content", [MEM0, json.dumps(MEM0), json.dumps({"count": 3, "results": MEM0}, indent=1)])
def test_a_mem0_listing_gives_what_has_not_expired(tmp_path, content):
    notes = read(write(tmp_path / "listing.json", content)).notes

    assert [(note.content, note.said_at.isoformat()[:19], note.metadata) for note in notes] == [
        ("Is allergic to cobalt", at(0)[:19], {}),
        ("Lives in Leeds", at(9)[:19], {"user_id": "lin"}),
    ]


def test_what_expands_too_far_or_is_cut_short_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(input_path, "LARGEST_TEXT", 100_000)
    monkeypatch.setattr(input_path, "LARGEST_TRANSCRIPT", 100_000)
    with ZipFile(tmp_path / "large.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("notes.md", " " * 1_000_000)
    rollout = write(tmp_path / "plain", codex(event("user_message", message=RULE))).read_bytes()
    (tmp_path / "large.zst").write_bytes(zstd.compress(rollout * 1000))
    (tmp_path / "cut.zst").write_bytes(zstd.compress(rollout)[:-9])

    for name, error in (("large.zip", TooLargeError), ("large.zst", TooLargeError), ("cut.zst", InvalidError)):
        with pytest.raises(error, match=name):
            read(tmp_path / name)


SAMPLES = [
    claude_code(RULE, call("make"), result("Exit code 1"), queued("enqueue", FACT), queued("remove"), branch="main"),
    codex(event("user_message", message=RULE), item("AgentMessage", "Yes."), event("thread_rolled_back", num_turns=0)),
    *(openclaw(*CLAW), [CHAT], [CONVERSATION], MEM0),
]
ODD = st.sampled_from([None, True, -1, 1e300, "", "0", "\0", "\ud800", "x" * 2000, [], [None], [{}], {}, {"type": []}])


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(inner)


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 999), ODD), min_size=1, max_size=3))
def test_a_file_with_odd_fields_is_read_or_refused_by_name(tmp_path_factory, sample, changes):
    rows = json.loads(json.dumps(sample))
    found = list(places(rows))
    for number, odd in changes:
        holder, key = found[number % len(found)]
        holder[key] = odd
    path = write(tmp_path_factory.getbasetemp() / "odd.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    try:
        notes, refusal = read(path).notes, None
    except MemsiftError as error:
        notes, refusal = [], str(error)

    assert refusal is None or "odd.jsonl" in refusal
    assert all(note.content.encode().strip() and "Leeds.\\" not in note.content for note in notes)


KIT = "\n## User Input\n\n```text\n{0}\n```\n\nYou **MUST** consider the user input first.\n\nAlways glaze twice: {0}\n"
OLDER_KIT = "The user input can be provided directly by the agent or not.\n\nUser input:\n\n{}\n\nAlways glaze twice."


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (KIT.format(FACT), FACT),
        (KIT.format(f"{FACT}\n```\nport: 5544\n```"), f"{FACT}\n```\nport: 5544\n```"),
        ("---\ndescription: Plan a firing\n---\n" + KIT.format(ALLERGY), ALLERGY),
        (KIT.format(""), ""),
        (KIT.format("$ARGUMENTS"), ""),
        (OLDER_KIT.format(FACT), FACT),
        (OLDER_KIT.format(""), ""),
        (f"## User Input\n\n```text\n5544\n```\n\n{RULE}", f"## User Input\n\n```text\n5544\n```\n\n{RULE}"),
    ],
)
def test_of_a_template_that_marks_its_arguments_only_those_are_the_users(tmp_path, prompt, typed):
    path = write(tmp_path / "rollout.jsonl", codex(*(event("user_message", message=each) for each in (prompt, "Go"))))
    assert turns(path) == [("user", each) for each in (typed, "Go") if each]


def test_of_a_custom_prompt_in_the_codex_home_only_the_arguments_are_the_users(tmp_path):
    home = tmp_path / ".codex"
    review = "Review the kiln's log. Note: {0}\n\nNever spend over $$5, or touch $HOME. Again: {0}\n"
    tidy = "Tidy the studio, and always sweep the floor before you leave."
    write(home / "prompts/review.md", "---\ndescription: Review\n---\n" + review.format("$ARGUMENTS"))
    write(home / "prompts/tidy.md", tidy)
    write(home / "prompts/fix.md", "Fix $1")
    prompts = [review.format(FACT), review.format(""), tidy, f"{tidy} {RULE}", "Fix it.", "Review the kiln's log."]
    write(home / "sessions/2026/03/02/rollout-1.jsonl", codex(*(item("UserMessage", each) for each in prompts)))

    assert turns(home) == [("user", each) for each in (FACT, RULE, "Fix it.", "Review the kiln's log.")]


def test_copilots_buttons_are_not_the_users_words(tmp_path):
    buttons = ['@agent Continue: "Continue to iterate?"', '@agent Enable: "Enable Kiln 2"', "@workspace Try Again"]
    own = ['@agent Remember: "we fire on Mondays"', f"@agent Try Again. {RULE}"]
    chat = "".join(f"_**User**_\n\n{prompt}\n\n---\n\n" for prompt in [*buttons, *own])
    path = write(tmp_path / "chat.md", f"<!-- Generated by SpecStory -->\n\n{chat}")

    assert turns(path) == [("user", each) for each in own]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([chatgpt("Ports", ("USER", FACT), ("Assistant", "Noted."), ("SYSTEM", RULE))]),
        json.dumps([claude({"sender": "Human", "text": FACT}, {"sender": "ASSISTANT", "text": "Noted."})]),
        openclaw(said("USER", text(FACT)), said("Assistant", text("Noted."))),
    ],
    ids=["chatgpt", "claude", "openclaw"],
)
def test_a_role_is_read_in_any_letter_case(tmp_path, content):
    path = write(tmp_path / ("chats.json" if isinstance(content, str) else "chat.jsonl"), content)
    assert turns(path) == [("user", FACT), ("assistant", "Noted.")]
