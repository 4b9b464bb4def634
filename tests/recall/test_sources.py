"""Source search, and the answers that fall back on it."""

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from memsift.store.passage_entries import HALF, signature_of
from memsift.store.tables import passage_entries
from memsift.store.terms import TERM, Field, hashed
from memsift.text.words import search_terms
from tests.models.test_encoder import wait_for_vectors

ADVICE = "Soak the clay pot in cold water for twenty minutes before it goes in the oven."
ASIDE = "Stir in the stock a ladle at a time, and rest the rice before serving. " * 12


@pytest.fixture
def bank(bank):
    bank.chat(("user", "how do I stop my new tagine cracking?"), ("assistant", f"{ASIDE}\n\n{ADVICE}"), days_ago=3)
    bank.chat(("user", "讲讲潮汐"), ("assistant", "潮汐是月球引力造成的海面涨落。"), document_id="sea", days_ago=2)
    bank.chat(("tool", "connect ECONNREFUSED 10.0.0.7:5432"), document_id="log", metadata={"user_id": "bo"})
    assert bank.facts() == []
    return bank


def search(bank, query, **options):
    return bank.post("/sources/search", query=query, **options)["results"]


def stored(services, column):
    with services.store.database.read() as connection:
        return list(connection.scalars(sa.select(passage_entries.c[column]).order_by(passage_entries.c.passage)))


def indexed(services, word):
    [term] = hashed(Field.TEXT, search_terms(word))
    return any(term in np.frombuffer(terms, TERM) for terms in stored(services, "terms"))


def test_a_passage_is_found_by_the_meaning_of_any_part_of_it(bank):
    best = next(
        each for each in search(bank, "how long to wet earthenware before baking") if each["role"] == "assistant"
    )
    assert not best["verbatim"]
    assert ADVICE in best["excerpt"]
    assert len(best["excerpt"]) < len(best["chunk_text"])
    assert search(bank, "why does the moon move the sea")[0]["document_id"] == "sea"


@pytest.mark.parametrize("fragment", ["ONNREFU", "0.7:54", "球引", "月", "ｔａｇｉｎｅ"])
def test_any_fragment_is_found_as_it_is(bank, fragment):
    assert [each["verbatim"] for each in search(bank, fragment)] == [True]


@given(st.text(), st.text(), st.text())
def test_a_text_has_every_bit_of_its_parts(before, part, after):
    assert not (signature_of(part) & ~signature_of(before + part + after)).any()


def test_a_search_by_meaning_keeps_to_its_reader(bank):
    assert search(bank, "connect refused at 5432", owner="bo")[0]["document_id"] == "log"
    assert search(bank, "why does the moon move the sea", owner="bo") == []
    assert all(each["document_id"] == "chat" for each in search(bank, "the moon and the sea", document_id="chat"))


def test_reflect_quotes_who_said_it_and_when_but_a_briefing_does_not(bank):
    question = "how long should the clay pot soak?"
    reply = bank.post("/reflect", query=question, include={"facts": {}})
    heading, quote = reply["text"].splitlines()[:2]
    assert heading == "No memory answers that. This was said:"
    assert quote.startswith("- assistant: “")
    assert quote.endswith(f"{ADVICE}” [2026-06-14, chat]")
    assert reply["based_on"]["sources"][0]["chunk_id"] == "home_chat_1"
    assert ADVICE in bank.post("/memories/recall", query=question, include={"sources": {}})["sources"][0]["chunk_text"]
    assert bank.post("/agent/briefing", message=question)["memories"] == []
    assert bank.post("/reflect", query="what is my shoe size?")["text"] == "I found no record of that."


def test_a_quote_says_what_was_ruled_wrong_and_so_does_the_reply_to_it(bank):
    said = [("user", "My locker is number 41."), ("assistant", "Noted, your locker is number 41.")]
    bank.chat(*said, document_id="gym")
    bank.patch(f"/memories/{bank.fact('locker')['id']}", state="invalidated")
    _, *quotes = bank.post("/reflect", query="which locker is mine?")["text"].splitlines()
    assert len(quotes) == 2
    assert all("ruled wrong: invalidated on 2026-06-17]" in quote for quote in quotes)


def test_a_source_says_what_was_replaced(bank):
    bank.say("The shop opens at 8.", days_ago=5)
    bank.say("The shop opens at 9.", days_ago=1)
    assert search(bank, "opens at 8")[0]["chunk_text"] == "The shop opens at 8. [replaced on 2026-06-16]"


def test_erasure_reaches_the_index(bank, services):
    bank.chat(("user", "tell me a fact"), ("assistant", "Quokkas live on Rottnest. Ice floats."), document_id="zoo")
    question = "where do those small smiling marsupials, the quokkas, live"
    assert indexed(services, "Rottnest")
    assert "Rottnest" in search(bank, question)[0]["chunk_text"]
    before = stored(services, "vectors")[-1]
    bank.post("/erase", text="Rottnest")
    assert not indexed(services, "Rottnest")
    assert not indexed(services, "Quokkas")
    wait_for_vectors(bank)
    [left] = bank.passages("zoo")[1:]
    assert services.models.encode([left])[0].values.astype(HALF).tobytes() in stored(services, "vectors")
    assert before not in stored(services, "vectors")
    assert "uokka" not in str(search(bank, question))
    assert search(bank, "does ice sink in water")[0]["document_id"] == "zoo"


def test_a_deleted_document_leaves_the_index(bank, services):
    assert search(bank, "why does the moon move the sea")
    bank.delete("/documents/sea")
    assert not indexed(services, "潮汐")
    assert all(each["document_id"] != "sea" for each in search(bank, "why does the moon move the sea"))


def test_a_copy_of_a_bank_is_indexed_in_the_background(bank):
    bank.call("POST", "/clone", status=202, target_bank_id="copy")
    bank.settle()
    bank.name = "copy"
    assert search(bank, "ONNREFU")
    wait_for_vectors(bank)
    assert search(bank, "why does the moon move the sea")[0]["document_id"] == "sea"


def test_what_the_user_asked_to_have_forgotten_is_not_quoted(bank):
    bank.chat(
        ("user", "My sister lives in Aarhus."), ("assistant", "Noted: your sister is in Aarhus."), document_id="a"
    )
    bank.chat(("user", "Forget what I said about my sister."), ("assistant", "I have forgotten your sister's town."))
    assert bank.post("/reflect", query="where does my sister live?")["text"] == "I found no record of that."
    assert search(bank, "lives in Aarhus")[0]["chunk_text"].endswith("[withdrawn]")
