"""Reflect and `memsift ask`."""

import pytest
from hindsight_client import Hindsight


def test_the_answer_cites_its_record(bank):
    bank.say("We decided to use PostgreSQL for the billing service.", days_ago=3)
    bank.say("My cat is called Miso.")
    reply = bank.post("/reflect", query="Which database does billing use?", include={"facts": {}})
    decision = bank.fact("PostgreSQL")
    assert f"{decision['text']} [2026-06-14, {decision['id']}]" in reply["text"]
    assert [memory["id"] for memory in reply["based_on"]["memories"]] == [decision["id"]]


@pytest.mark.parametrize(
    ("question", "words"),
    [("Which database does billing use?", "I found no record"), ("数据库用哪个？", "没有"), ("資料庫用哪個？", "沒有")],
)
def test_no_record_is_said_in_the_language_of_the_question(bank, question, words):
    bank.say("My cat is called Miso.")
    reply = bank.post("/reflect", query=question, include={"facts": {}})
    assert reply["text"].startswith(words)
    assert reply["based_on"]["memories"] == []


def test_what_is_invalidated_or_another_persons_is_not_cited(bank):
    bank.say("My cat is called Miso.", metadata={"user_id": "ana"})
    bank.say("My cat is called Pepper.", metadata={"user_id": "bo"})
    question = {"query": "What is my cat called?", "owner": "ana"}
    text = bank.post("/reflect", **question)["text"]
    assert "Miso" in text
    assert "Pepper" not in text
    bank.patch(f"/memories/{bank.fact('Miso')['id']}", state="invalidated")
    assert "no record" in bank.post("/reflect", **question)["text"]


def test_a_schema_is_declined_and_a_blank_question_refused(bank):
    reply = bank.post("/reflect", query="anything", response_schema={"type": "object"})
    assert (reply["structured_output"], reply["based_on"]) == (None, None)
    assert "schema" in reply["structured_output_error"]
    assert bank.post("/reflect", 422, query=" ")["detail"][0]["loc"] == ["body", "query"]


def test_ask_and_the_hindsight_client_get_the_same_answer(memsift, url):
    memsift("remember", "我对花生过敏。")
    asked = memsift("ask", "我对什么过敏？").out
    assert "花生" in asked
    with Hindsight(url) as client:
        assert client.reflect("default", "我对什么过敏？").text == asked.strip()
