"""A statement that rests on several passages follows all of them."""

import json

import pytest

from tests.retain.test_conversations import ASKED

TURNS = [*ASKED, ("user", "the second"), ("assistant", "Ordered.")]


def send(bank, turns):
    bank.say(json.dumps([{"role": role, "content": text} for role, text in turns]), document_id="chat")


def sources(bank, words):
    return [(each["role"], each["sentence"]) for each in bank.get(f"/memories/{bank.fact(words)['id']}/why")["sources"]]


@pytest.fixture
def chosen(bank):
    send(bank, TURNS)
    return bank


def test_why_shows_every_passage(chosen):
    subject, option, pick = sources(chosen, "SumUp")
    assert ("card reader" in subject[1], option[0], "SumUp" in option[1], pick) == (
        True,
        "assistant",
        True,
        ("user", "the second"),
    )


def test_it_counts_as_said_once(chosen):
    assert chosen.fact("SumUp")["proof_count"] == 1


def test_it_is_read_again_when_a_passage_that_it_cites_changes(chosen):
    send(chosen, [(role, text.replace("SumUp", "Dojo")) for role, text in TURNS])
    [fact] = chosen.facts(state="all")
    assert "Dojo" in fact


def test_a_line_follows_its_heading(bank):
    bank.say("## Ferry\n\nLeaves from pier 4.", document_id="notes")
    bank.say("## Water taxi\n\nLeaves from pier 4.", document_id="notes")
    assert bank.facts(state="all") == ["Water taxi: Leaves from pier 4."]


def test_it_goes_when_a_passage_that_it_cites_goes(chosen):
    send(chosen, TURNS[2:])
    assert chosen.facts(state="all") == []


@pytest.mark.parametrize("text", ["SumUp", "need a card reader for the flower stall, what is there"])
def test_erasing_words_that_it_cites_reaches_it(chosen, text):
    chosen.post("/erase", text=text)
    assert not any("card reader" in fact and "SumUp" in fact for fact in chosen.facts(state="all"))
    assert not any(text in passage for passage in chosen.passages("chat"))


def test_erasing_it_strikes_its_passages_and_not_the_same_short_reply_elsewhere(chosen):
    chosen.chat(("assistant", "Which file shall I open?"), ("user", "the second"), document_id="other")
    chosen.post("/erase", memory_id=chosen.fact("SumUp")["id"])
    assert not any(words in passage for passage in chosen.passages("chat") for words in ("SumUp", "the second"))
    assert chosen.passages("other")[-1] == "the second"
    chosen.post("/documents/chat/reprocess")
    chosen.settle()
    assert not any("SumUp" in fact for fact in chosen.facts(state="all"))


def test_erasing_one_line_leaves_its_heading_and_the_other_lines(bank):
    bank.say("## Ferry\n\n- Leaves from pier 4\n- Bikes go free", document_id="notes")
    bank.post("/erase", memory_id=bank.fact("pier 4")["id"])
    assert bank.facts() == ["Ferry: Bikes go free"]
    assert bank.passages("notes") == ["## Ferry", "[erased]\n- Bikes go free"]


def test_undoing_the_retain_retires_it(chosen):
    chosen.post("/undo", action_id=chosen.get("/audit-logs", action="retain")["items"][0]["id"])
    assert chosen.facts() == []
