"""The judge's precision and recall on pairs that it was not trained on, through the code that serves."""

import random
from collections.abc import Sequence

import numpy as np

from memsift.models import judge
from memsift.models.registry import Models
from memsift.retain import decide
from memsift.settings import Settings
from memsift.text.normalize import has_han
from training.judge_frames import framed
from training.judge_neighbours import Claims, neighbours
from training.judge_pairs import REPLACES, SAME, Pair, Split, read_groups, written


def report(split: Split, settings: Settings, claims: Claims) -> None:
    chance = random.Random(split)
    groups = read_groups(split)
    pairs = written(groups)
    sets = {
        "written": pairs,
        "written, across languages": [pair for pair in pairs if has_han(pair.old) != has_han(pair.new)],
        "frames": framed("reference", 200, chance) + framed("everyday", 200, chance),
        "neighbours": neighbours(groups, split, claims, 1, chance),
    }
    models = Models(settings)
    print(f"| {split} | Pairs | Same: precision | recall | Replaces: precision | recall | Wrong actions | Reviews |")
    for name, chosen in sets.items():
        print(_row(name, chosen, claims, models))


def _row(name: str, pairs: Sequence[Pair], claims: Claims, models: Models) -> str:
    labels = np.array([pair.label for pair in pairs])
    same, replaces = np.array([(one.same, one.replaces) for one in judge.relations(claims.paired(pairs), models)]).T
    actions = {SAME: same >= decide.SAME, REPLACES: replaces >= decide.REPLACES}
    cells = [name, len(pairs)]
    for label, acted in actions.items():
        due = labels == label
        cells += [f"{np.mean(due[acted]):.3f}", f"{np.mean(acted[due]):.3f}"] if (due & acted).any() else ["", ""]
    wrong = sum(np.sum(acted & (labels != label)) for label, acted in actions.items())
    reviews = np.sum((np.maximum(same, replaces) >= decide.UNSURE) & ~actions[SAME] & ~actions[REPLACES])
    return f"| {' | '.join(map(str, [*cells, wrong, reviews]))} |"
