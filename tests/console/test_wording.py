"""The console's languages, and its marking of words."""

import re
from importlib.resources import files
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsift.curate.audit.review import QUESTION_TYPES
from memsift.curate.audit.statistics import SHARES
from memsift.curate.undo import CORRECTING, FINAL
from memsift.domain.job import DEFERRED, JobStatus, JobType
from memsift.domain.labels import DEFAULT_TOPICS
from memsift.domain.llm import FAULTS
from memsift.domain.memory import MEMORY_TYPES, STATES, Kind, Stage
from memsift.domain.source import Role
from memsift.recall.ranking import WEIGHTS
from memsift.retain.extract.labels import BLOCK_REASONS, MEANINGS
from memsift.server.console.highlight import differing, quoting
from memsift.server.console.pages.settings import LABELS
from memsift.server.console.translation import catalogue, language_for
from memsift.text.normalize import simplify

TEXTS = st.text("ab 端口.<(\n", max_size=30)


def test_all_that_a_page_says_has_its_chinese():
    templates = "".join(each.read_text("utf-8") for each in (files("memsift.server.console") / "templates").iterdir())
    said = {phrase for _, phrase in re.findall(r"""\b_\((["'])(.+?)\1[,)]""", templates)}
    assert len(said) > 300
    said |= {name for kind in (Kind, Stage, Role, JobStatus, JobType) for name in get_args(kind)}
    said |= {*MEMORY_TYPES, *STATES, *SHARES, *CORRECTING, *FINAL, *WEIGHTS, *(each.value for each in DEFAULT_TOPICS)}
    said |= {*LABELS.values(), *FAULTS.values()}
    said |= {*BLOCK_REASONS.values(), *(meaning.why for meaning in MEANINGS.values())}
    said |= {
        re.sub(r"\d+", "{n}", text)
        for form in QUESTION_TYPES.values()
        for text in (form.prompt, *form.choices.values())
    }
    assert said - {*DEFERRED} - catalogue("zh-Hans").keys() == set()


@pytest.mark.parametrize("language", ["zh-Hans", "zh-Hant"])
def test_a_translation_has_the_same_blanks(language):
    for english, chinese in catalogue(language).items():
        assert {*re.findall(r"{\w*}", english)} == {*re.findall(r"{\w*}", chinese)}, english


def test_each_script_is_its_own():
    assert [text for text in catalogue("zh-Hans").values() if simplify(text) != text] == []
    assert [catalogue("zh-Hant")[name] for name in ("Settings", "Review", "passes")] == ["設定", "審核", "通過"]


@pytest.mark.parametrize(
    ("chosen", "accepted", "language"),
    [
        (None, None, "en"),
        (None, "zh-CN,zh;q=0.9,en;q=0.8", "zh-Hans"),
        (None, "fr, zh-HK;q=0.7", "zh-Hant"),
        (None, "zh-Hans-HK", "zh-Hans"),
        (None, "en-US,zh-TW;q=0.5", "en"),
        ("zh-Hant", "en", "zh-Hant"),
        ("klingon", "zh", "zh-Hans"),
    ],
)
def test_the_language_is_the_chosen_one_or_else_the_browsers(chosen, accepted, language):
    assert language_for(chosen, accepted) == language


@pytest.mark.parametrize(
    ("text", "other", "marked"),
    [
        ("The reader is now from Zettle.", "the reader is from SumUp.", ["now", "Zettle"]),
        ("门禁卡由老邱保管。", "门禁卡现在由小林保管。", ["老邱"]),
        ("We meet in the north shed.", "We meet in the packing room.", ["north shed"]),
        ("Odile is allergic to sesame", "她对芝麻过敏", []),
    ],
)
def test_the_differences_are_marked(text, other, marked):
    assert [part for part, is_marked in differing(text, other) if is_marked] == marked


@given(TEXTS, TEXTS)
def test_marking_never_changes_the_text(text, other):
    for stretches in (differing(text, other), quoting(text, [other, "a"])):
        assert "".join(part for part, _ in stretches) == text
