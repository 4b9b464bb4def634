import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.curate.erasure.look_alikes import look_alikes
from memsift.text.redaction import Phrase, holding, redact, sentences

PIECES = ["kestrel", "Nest", "蓝鲸", "計劃", " ", ". ", "。", "\n", "-", "\\n", "\\", "[erased]", "7"]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@given(texts, texts, texts)
def test_striking_what_holds_a_phrase_leaves_none_of_it(before, words, after):
    phrase, text = Phrase(f"kestrel{words}".replace("[erased]", "")), f"{before} kestrel{words} {after}"
    found = holding(text, phrase.is_said_in)
    assert not phrase.is_said_in(redact(text, found.__contains__))


def test_a_phrase_that_runs_over_a_sentences_end_takes_just_those_sentences():
    text = "I like Japan. I work at Yahoo! Japan is its market. Yahoo! That is all."
    assert holding(text, Phrase("Yahoo! Japan").is_said_in) == set(sentences(text)[1:3])


@pytest.mark.parametrize(
    "text",
    ["KESTREL's nest", "ｋｅｓｔｒｅｌ", "用kestrel吧", json.dumps("a\nkestrel"), json.dumps(json.dumps("\tkestrel"))],
)
def test_a_phrase_is_found_however_it_is_spelt(text):
    assert Phrase("Kestrel").is_said_in(text)


@pytest.mark.parametrize("text", ["kestrels", "kestrel-2", "api.kestrel", "old_kestrel"])
def test_inside_a_longer_name_it_is_a_look_alike(text):
    assert not Phrase("kestrel").is_said_in(text)
    assert look_alikes(Phrase("kestrel"), [text]) == {text: [text]}
