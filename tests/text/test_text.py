from hypothesis import given
from hypothesis import strategies as st

from memsift.text.normalize import clean, count_tokens, fold, wording, wording_digest

MIXED = st.text("aZİß9０ﬁ-’'.,，。! \n\t臺灣后發髮😀")


@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("\x00\ud800")))
def test_cleaned_text_can_be_stored_and_loses_only_nul(text):
    assert b"\x00" not in clean(text).encode()
    assert len(clean(text)) == len(text) - text.count("\x00")


@given(MIXED)
def test_folding_twice_is_folding_once(text):
    assert fold(fold(text)) == fold(text)


def test_folding_ignores_case_width_script_and_spacing():
    assert fold(" ＮＯＤＥ-07\n的  數據庫 isn’t ") == "node-07 的 数据库 isn't"


def test_wording_ignores_the_punctuation_around_words_only():
    assert wording("I use Rust!") == wording("i use “rust”.")
    assert wording("我用 Rust，不用 Go。") == wording("我用Rust不用Go")
    assert len({wording(text) for text in ("v1.2", "v12", "C++", "C", "-5", "5")}) == 6


def test_a_long_run_of_combining_marks_is_sorted_thirty_at_a_time():
    below, above = "\u0316", "\u0301"
    assert fold("x" + (above + below) * 30) == "x" + (below * 15 + above * 15) * 2


def test_a_digest_depends_on_its_salt():
    assert wording_digest("Hello.", "one") == wording_digest("hello", "one") != wording_digest("hello", "two")


def test_a_chinese_character_costs_more_than_a_letter():
    assert [count_tokens(text) for text in ("", "a", "the blue van", "蓝色的车")] == [0, 1, 3, 4]
