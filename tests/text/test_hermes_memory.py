import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.agents.hermes.doctor.format import tidied, untidiness
from memsift.text.hermes_memory import entries, is_canonical, joined, written_entries

FILES = st.lists(st.sampled_from(["a", "茶", "§", "\n", "\r\n", " ", "\n§\n"]), max_size=14).map("".join)


@pytest.mark.parametrize(
    ("text", "expected", "canonical"),
    [
        ("", [], True),
        ("a\n§\nb\n", ["a", "b"], True),
        ("a\r\n§\r\nb\r\nc", ["a", "b\nc"], True),
        ("\ufeffa\n§\nb", ["a", "b"], True),
        ("a\n§\nb\n§\na", ["a", "b"], True),
        ("see § 4\n§ \nb", ["see § 4\n§ \nb"], True),
        ("a\n\n§\nb", ["a", "b"], False),
        ("a\n§\n\n§\nb\n§\n", ["a", "b"], False),
    ],
)
def test_a_file_is_read_as_hermes_reads_it(text, expected, canonical):
    assert (entries(text), is_canonical(text)) == (expected, canonical)


@given(FILES)
def test_a_tidied_file_reads_back_and_keeps_every_letter(text):
    tidy = tidied(written_entries(text))
    assert entries(joined(tidy)) == tidy
    assert not any(untidiness(joined(tidy)))
    assert set(joined(tidy)) & {"a", "茶"} == set(text) & {"a", "茶"}
