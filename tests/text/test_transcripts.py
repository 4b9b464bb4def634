import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.text.editing import edit_texts
from memsift.text.transcripts import Turn, read_turns, write_turns

ASK, ANSWER = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
NOON = datetime(2026, 3, 5, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([ASK, ANSWER]),
        json.dumps([[ASK], [ANSWER]], indent=2),
        json.dumps({"messages": [ASK, ANSWER]}),
        f"\ufeff{json.dumps(ASK)}\r\n\r\n{json.dumps(ANSWER)}\r\n",
        json.dumps([[{"role": "user", "content": "User: Hi"}, {"role": "assistant", "content": "Assistant: Hello"}]]),
        json.dumps([{"role": "Human", "text": "Hi"}, {"role": "ai", "content": [{"type": "text", "text": "Hello"}]}]),
        json.dumps([ASK, {"role": "assistant", "content": None, "tool_calls": []}, ANSWER]),
        "User: Hi\nAssistant: Hello",
        "\ufeffuser: Hi\r\n\r\nassistant: Hello\r\n",
        "User: Hi\n    Assistant: Hello",
        "**User:** Hi\n**Assistant**: Hello",
        "User: Hi Assistant: Hello",
        "\x1b[32mUser:\x1b[0m Hi\n\x1b[1;34mAssistant\x1b[0m: Hello",
        "用戶：Hi\n助手：Hello",
    ],
)
def test_the_forms_of_a_conversation(content):
    assert read_turns(content) == [Turn("user", "Hi"), Turn("assistant", "Hello")]


@pytest.mark.parametrize(
    "content", ["Hi", "User: root\nHost: db", '{"port": 1}', "[1, 2]", '[{"role": "chef"}]', "[a]"]
)
def test_what_is_no_conversation(content):
    assert read_turns(content) is None


def test_a_field_of_a_quoted_file_begins_no_turn():
    answer = "Use this:\n```\nuser: root\nweb:\n  User: app\n```\nI prefer it that way."
    assert read_turns(f"User: Hi\nAssistant: {answer}") == [Turn("user", "Hi"), Turn("assistant", answer)]


def test_tool_output_is_never_the_users():
    result = {"role": "user", "content": [{"type": "tool_result", "content": "exit 0"}]}
    call = {"type": "function_call", "name": "ls"}
    assert [turn.role for turn in read_turns(json.dumps([ASK, call, result, ANSWER]))] == [
        "user",
        "tool",
        "tool",
        "assistant",
    ]


def test_times():
    for stamp in ("2026-03-05T20:00:00+08:00", NOON.timestamp(), int(NOON.timestamp() * 1000)):
        assert read_turns(json.dumps([ASK | {"timestamp": stamp}]))[0].said_at == NOON
    assert read_turns("[2026-03-05 12:00] User: Hi\nAssistant: Hello")[0].said_at == NOON
    assert read_turns(json.dumps([ASK | {"timestamp": "soon"}]))[0].said_at is None


WORDS = st.text('ab "\\\n好{[', min_size=1).map(str.strip).filter(bool)
TURNS = st.lists(
    st.builds(Turn, st.sampled_from(["user", "assistant", "tool"]), WORDS, said_at=st.none() | st.just(NOON))
)


@given(TURNS, st.booleans())
def test_turns_survive_writing_and_editing(turns, as_json):
    turns = [Turn("user", "a"), Turn("assistant", "b"), *turns]
    content = write_turns(turns, as_json=as_json)
    assert read_turns(content) == turns
    assert edit_texts(content, lambda text: text) == content
    edited = read_turns(edit_texts(content, lambda text: text.replace("好", '"')))
    assert [(turn.role, turn.text) for turn in edited] == [(turn.role, turn.text.replace("好", '"')) for turn in turns]


KEYS = st.sampled_from(["role", "speaker", "content", "text", "type", "name", "messages", "timestamp"])
LEAVES = st.none() | st.floats() | st.integers() | st.sampled_from(["user", "tool_result", "", "a\x00\ud800"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8))
def test_any_json_gives_turns_that_can_be_stored(value):
    for turn in read_turns(json.dumps([ASK, {"role": "user", "content": value, "timestamp": value}, value])) or []:
        assert turn.text
        assert b"\x00" not in (turn.text + turn.speaker).encode()
