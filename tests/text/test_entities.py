import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.text.entities import MOST_ENTITIES, find_entities


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Mira keeps bees in New York.", ["Mira", "New York"]),
        ("Mira paid the rent. Bo can't.", ["Mira", "Bo"]),
        ("Restart node-07 and PostgreSQL, then try C++.", ["node-07", "PostgreSQL", "C++"]),
        ("Try turning it off. The van is blue.", []),
        ("我在臺北用Grafana", ["Grafana", "臺北"]),
    ],
)
def test_names(text, names):
    assert find_entities(text) == names


@given(st.lists(st.sampled_from(["Mira", "The", "of", "x1", "北京", "臺灣", "乾", "é", " ", ". ", "-"])).map("".join))
def test_a_name_is_made_of_the_texts_own_words(text):
    names = find_entities(text)
    assert len(set(names)) == len(names) <= MOST_ENTITIES
    assert all(word in text for name in names for word in name.split())


def test_a_name_keeps_its_accented_letters():
    assert find_entities("We met Zoë and Élise Brontë in São Paulo, à la café.") == ["Zoë", "Élise Brontë", "São Paulo"]
