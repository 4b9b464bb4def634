import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.text.words import is_identifier, search_terms, tokens


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("run", "She ran home"),
        ("backups", "The backup's done"),
        ("财务部", "报销单要在月底前交给财务部"),
        ("資料庫", "资料库每天备份"),
        ("node-07", "重启NODE-07之后"),
        ("node", "on node-07."),
        ("v2.1.3", "(upgraded to v2.1.3)."),
        ("C++", "I write c++, mostly"),
        ("café", "The CAFE\u0301 opens"),
    ],
)
def test_a_query_finds_its_text(query, text):
    assert search_terms(query)
    assert set(search_terms(query)) <= set(search_terms(text))


@pytest.mark.parametrize(("name", "near"), [("node-07", "node-08"), ("v2.1.3", "v2.1.30"), ("c++", "c#")])
def test_an_identifier_is_exact(name, near):
    assert is_identifier(name)
    assert name in search_terms(name)
    assert name not in search_terms(near)


def test_stop_words_are_tokens_but_not_terms():
    assert tokens("It is 我的") == ["it", "is", "我", "的"]
    assert search_terms("It is 我的") == []


@given(st.text(), st.text())
def test_lines_do_not_affect_each_others_terms(one, other):
    terms = search_terms(f"{one}\n{other}")
    assert terms == search_terms(one) + search_terms(other)
    assert all(len(term.split()) == 1 for term in terms)
