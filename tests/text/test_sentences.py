from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.text.sentences import paragraphs, pieces, sentence_spans

PROSE = st.lists(st.sampled_from(["Dr", "word", "3", "好", "x" * 30, *'.!?。，"」 \n\t', ". ", "\n\n"])).map("".join)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee runs v2.1.3 on example.org. ", "Is it 3.5 GB? ", 'She said "yes." ', "Fine"],
        ["Use a small one, e.g. the Pi. ", "J. K. Smith agrees."],
        ["我住在杭州。", "他说：「好！」", "真的吗？", "Yes.", "对"],
        ["1. Buy milk\n", "2. Call Mira"],
        ["This line of prose is long enough that an editor has wrapped it\nonto the next."],
    ],
)
def test_where_sentences_end(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text, 500)] == [each.strip() for each in sentences]


def test_long_text_is_cut_at_its_strongest_pause():
    assert pieces("One two three. Four, five six seven", 24) == ["One two three.", "Four, five six seven"]
    assert paragraphs("One\ntwo\n \t\n\nThree", 100) == ["One\ntwo", "Three"]


@given(PROSE, st.integers(2, 80))
def test_cutting_loses_nothing_but_space_and_keeps_to_the_limit(text, longest):
    spans = sentence_spans(text, longest)
    assert all(one[1] <= other[0] for one, other in pairwise(spans))
    for cut in (pieces(text, longest), paragraphs(text, longest), [text[start:end] for start, end in spans]):
        assert "".join("".join(cut).split()) == "".join(text.split())
        assert all(0 < len(piece) <= longest and piece == piece.strip() for piece in cut)
