from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest

from memsift.domain.statement import Relation
from memsift.models.judge import Claim, relations
from memsift.models.registry import Models, Vector
from memsift.retain.decide import REPLACES, SAME, UNSURE
from memsift.settings import Settings

REPEATS = [
    ("I'm allergic to latex.", "I have a latex allergy"),
    ("The user prefers trains to planes.", "I'd rather take the train than fly"),
    ("Invoices are approved by Solveig.", "Solveig approves the invoices."),
    ("我不吃羊肉", "羊肉我是不吃的"),
    ("我們的網站架在 Cloudflare 上。", "Our website is hosted on Cloudflare."),
]
UPDATES = [
    ("I work at Fernway", "I work at Oakline now"),
    ("The API listens on port 8000.", "The API listens on port 8001."),
    ("I prefer Go for command-line tools.", "Write my command-line tools in Rust from now on."),
    ("I play squash every week.", "I no longer play squash."),
    ("我每天抽一包烟", "烟我已经戒了"),
    ("I live in Leeds.", "我搬到上海了"),
    ("Mei: I live in Taipei.", "Mei: I've moved to Osaka."),
    ("The composer of Night Ferry is Ilse Brandvold.", "The composer of Night Ferry is Tomas Okafor."),
]
COMPATIBLE = [
    ("Locker 41 holds the tents", "Locker 42 holds the ropes"),
    ("Mira is the accountant at Fernway", "Mira runs Fernway's wiki"),
    ("Project Tern is written in Java.", "Project Tern-extension is written in Swift."),
    ("Release v3.2 needs glibc.", "Release v3.2.1 needs musl."),
    ("My son is allergic to eggs.", "My daughter is allergic to wheat."),
    ("Staging uses port 8000.", "Production uses port 8001."),
    ("我喜欢爬山", "我喜欢摄影"),
    ("I have a dog.", "I have a dog, a deaf greyhound called Moth."),
    ("I saw the dentist yesterday (2026-03-04).", "I saw the dentist yesterday (2026-05-20)."),
    ("Mei: I live in Taipei.", "Tom: I live in Taipei."),
    ("Mei: I live in Taipei.", "Tom: I've moved to Osaka."),
    ("The composer of Night Ferry is Ilse Brandvold.", "The composer of Day Train is Ilse Brandvold."),
]


@pytest.fixture(scope="module")
def models() -> Models:
    models = Models(Settings.load())
    assert models.entailment.get(), models.entailment.problem
    return models


def judged(pairs: Sequence[tuple[str, str]], models: Models) -> list[Relation]:
    return relations([tuple(map(Claim, pair, models.encode(pair))) for pair in pairs], models)


def verdict(relation: Relation) -> str:
    return "same" if relation.same >= SAME else "replaces" if relation.replaces >= REPLACES else "both"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (*pair, expected)
        for expected, pairs in (("same", REPEATS), ("replaces", UPDATES), ("both", COMPATIBLE))
        for pair in pairs
    ],
)
def test_verdict(models: Models, old: str, new: str, expected: str) -> None:
    assert verdict(*judged([(old, new)], models)) == expected


def test_a_pair_is_judged_alike_in_any_company(models: Models) -> None:
    pairs = [*COMPATIBLE, ("記得澆花", "记得浇花！"), *UPDATES, *REPEATS]
    for pair, together in zip(pairs, judged(pairs, models), strict=True):
        [alone] = judged([pair], models)
        assert (alone.same, alone.replaces) == pytest.approx((together.same, together.replaces), abs=1e-3)


def test_unrelated_pairs_do_not_load_the_entailment_model() -> None:
    models = Models(Settings.load())
    [relation] = judged([("My aunt keeps bees in her orchard.", "Pull requests need two approvals.")], models)
    assert max(relation.same, relation.replaces) < UNSURE
    assert models.entailment.status == "idle"


def test_vectors_of_another_encoder_are_not_used(models: Models) -> None:
    foreign = Vector("remote:other", np.ones(8, np.float32))
    pairs = [(Claim(old, foreign), Claim(new, None)) for old, new in UPDATES]
    assert relations(pairs, models) == judged(UPDATES, models)


@pytest.mark.parametrize("missing", ["entailment", "extractor"])
def test_without_a_model_it_is_sure_of_nothing_but_the_same_words(missing: str, tmp_path: Path) -> None:
    models = Models(Settings.load(**{missing: str(tmp_path)}))
    assert all(each.is_guess or verdict(each) == "both" for each in judged(UPDATES + REPEATS + COMPATIBLE, models))
    assert judged([("My locker number is 41.", "my locker number is 41")], models) == [Relation(same=1)]


@pytest.mark.parametrize("repeats", [9, 200])
def test_long_texts_that_differ_at_the_end_are_not_merged(models: Models, repeats: int) -> None:
    start = "The committee met and went through the accounts line by line. " * repeats
    [relation] = judged([(f"{start}It approved them.", f"{start}It rejected them.")], models)
    assert relation.same < SAME


@pytest.mark.parametrize("odd", ["", " ", "…", "🙂", "[secret]", "\u200b"])
def test_a_text_with_no_words_bears_on_nothing(models: Models, odd: str) -> None:
    pairs = [(odd, "I live in Leeds."), ("I live in Leeds.", odd)]
    assert [verdict(relation) for relation in judged(pairs, models)] == ["both", "both"]


def test_past_the_budget_a_likely_pair_is_still_read(models: Models) -> None:
    likely = [UPDATES[0], UPDATES[1], UPDATES[-1], REPEATS[0]]
    claims = [(Claim(old, None), Claim(new, None)) for old, new in likely]
    assert relations(claims, models, budget=0) == relations(claims, models)


def test_past_the_budget_a_doubtful_pair_is_left_to_stand(models: Models) -> None:
    claims = [(Claim(old, None), Claim(new, None)) for old, new in UPDATES + REPEATS + COMPATIBLE]
    hurried, careful = relations(claims, models, budget=0), relations(claims, models)
    assert {verdict(one) for one, other in zip(hurried, careful, strict=True) if one != other} == {"both"}
    assert relations(claims, models, budget=len(claims)) == careful


def test_no_pairs(models: Models) -> None:
    assert relations([], models) == []
