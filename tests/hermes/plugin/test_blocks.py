"""What the provider puts in front of the model."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsift import agents
from memsift.agents.common import prompts
from memsift.text.blocks import blocks


def test_a_memory_is_given_once_in_a_session_and_only_when_it_is_relevant(agent, bank):
    bank.say("我的猫叫年糕。")
    first = agent()
    assert first.hear("How do I reverse a linked list?") == ""
    assert first.hear("👍") == ""
    assert bank.fact("年糕")["id"] in first.hear("我的猫叫什么？")
    assert first.hear("我的猫叫什么名字？") == ""
    assert agent("one").hear("我的猫叫什么？") == ""  # Resumed, so Hermes sends the old block again.
    assert "年糕" in agent("two").hear("我的猫叫什么？")


@pytest.mark.parametrize("switch", [{"reason": "compression"}, {"rewound": True}, {"reset": True}])
def test_it_is_given_again_once_its_block_may_be_gone(agent, bank, switch):
    bank.say("My cat is called Miso.")
    session = agent()
    session.hear("What is my cat called?")
    session.hooks.on_session_switch("two" if "reset" in switch else "one", **switch)
    assert "Miso" in session.hear("What is my cat called?")


def test_a_preference_is_in_the_system_prompt_and_its_change_is_announced_once(agent, bank):
    bank.chat(("user", "Always write code examples in Go."), days_ago=2)
    session = agent()
    assert "examples in Go" in session.system_prompt
    assert session.say("From now on, write code examples in Rust instead.") == ""
    session.hooks.on_session_switch("one", reason="compression")
    session.leave()
    bank.settle()
    [_, _, line] = session.hear("Nice weather today.").splitlines()
    assert line.startswith(f"- No longer holds: memory {bank.fact('in Go')['id']}")
    assert f"id {bank.fact('Rust')['id']}" in line
    assert session.hear("Write a code example.") == ""


def test_preferences_that_missed_the_system_prompt_come_with_a_later_message(agent, bank, relay):
    bank.chat(("user", "以后请一律用繁體中文回覆我。"))
    relay.mode = "down"
    session = agent(url=relay.url)
    assert "繁體中文" not in session.system_prompt
    assert session.hear("Hello") == ""
    relay.mode = "up"
    assert "Standing preference" in session.hear("What is a monad?")
    assert session.hear("And a functor?") == ""


def test_an_open_conflict_is_raised_once(agent, bank):
    bank.say("The staging database runs on port 5432.", days_ago=2, tags=["red"])
    bank.say("The staging database runs on port 6543.", tags=["blue"])
    session = agent()
    [_, _, line] = session.hear("Which port is the staging database on?").splitlines()
    assert line.startswith("- Open conflict")
    assert line.index("6543") < line.index("port 5432")
    assert session.hear("Which port is the staging database on?") == ""


def test_a_frozen_entry_is_withdrawn_when_it_leaves_the_file_or_is_ruled_wrong(agent, bank, profile):
    (profile / "memories/USER.md").write_bytes("\ufeffHas a dog.\r\n§\r\nThe office is in Porto.\r\n".encode())
    bank.say("The office is in Porto.")
    session = agent()
    session.write("The office is in Porto.", reported="")
    assert 'USER.md entry "Has a dog." in your system prompt. It is gone' in session.hear("Hello")
    session.use("invalidate", id=bank.fact("Porto")["id"])
    assert 'USER.md entry "The office is in Porto." in your system prompt. Put' in session.hear("Hello")
    assert session.hear("Hello") == ""


def test_users_of_a_gateway_are_kept_apart(agent, bank):
    for user, cat in (("ana", "Miso"), ("bo", "Pepper")):
        session = agent(user, user)
        session.say(f"My cat is called {cat}.")
        session.say(f"Always sign your replies with the name {cat}.")
        session.leave()
    bank.settle()
    ana, pepper = agent("later", "ana"), bank.fact("called Pepper")["id"]
    told = [ana.system_prompt, ana.hear("What is my cat called?")]
    told += [json.dumps(ana.use(tool, query="cat is called")) for tool in ("recall", "reflect", "search_sources")]
    assert all("Miso" in text and "Pepper" not in text for text in told)
    for tool in ("why", "invalidate", "restore", "correct"):
        assert "not found" in ana.use(tool, id=pepper, text="My cat is called Salt.")["error"]
    terminal = agent("terminal")
    assert terminal.hear("What is my cat called?") == ""
    assert "not found" in terminal.use("invalidate", id=pepper)["error"]
    assert "Miso" not in terminal.system_prompt


def test_one_persons_terminal_and_chat_share_their_memories(agent, bank, memsift):
    memsift("hermes", "install", "--owner", "ana")
    bank.say("My cat is called Miso.")
    assert agent("stranger", "bo").hear("What is my cat called?") == ""
    bank.say("My dog is called Pepper.", metadata={"user_id": "bo"})
    bank.say("My daughter is called Matilde.", metadata={"user_id": "ana"})
    assert "Miso" in agent("chat", "ana").hear("What is my cat called?")
    assert "Matilde" in agent("terminal").hear("What is my daughter called?")


_AWKWARD = st.sampled_from(
    ["\n", "\r\n\n", "\u2028", '"', "</memory-context>", "<MEMORY-CONTEXT >", "```", "# A", "- "]
)


@settings(max_examples=60)
@given(st.lists(_AWKWARD | st.text(max_size=20)).map("".join))
def test_any_text_stays_inside_a_block_that_the_gate_drops(text):
    record = {"id": "1", "text": text, "date": "2026-01-01", "origin": "user"}
    lapse = {"id": "2", "why": "superseded", "text": text, "instead": record}
    briefing = {"memories": [record], "conflicts": [{"newer": record, "older": record}], "lapsed": [lapse]}
    note = {"file": "USER.md", "sentence": text, "removed": False, "instead": None}
    block = prompts.turn_block(briefing, [note], [record])
    assert len(block.splitlines()) == 7
    assert "memory-context" not in block.lower()
    assert {found.kind for each in (block, prompts.system_block([record])) for found in blocks(each)} == {"recalled"}


def test_the_plugin_needs_only_the_standard_library(tmp_path):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/memory_provider.py").write_text("MemoryProvider = object")
    folders = [str(tmp_path), agents.__path__[0].removesuffix("agents")]
    script = f"import sys; sys.path += {folders!r}; import agents.hermes.plugin.provider"
    subprocess.run([sys.executable, "-I", "-S", "-B", "-c", script], check=True)


def test_the_recall_indicator_counts_only_the_last_block(agent, bank):
    bank.say("My cat is called Miso.")
    session = agent()
    assert "Miso" in session.hear("What is my cat called?")
    assert session.hooks.recall_status() == ("memsift", 1)
    assert session.hear("What is my cat called?") == ""
    assert session.hooks.recall_status() is None
