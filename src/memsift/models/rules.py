"""Classifying a text as a general rule for the agent, as opposed to a project's rule or a personal taste."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from memsift.models.manifest import WEIGHTS
from memsift.models.transformer import Floats
from memsift.text.words import word_features

RULES = WEIGHTS / "rules.npz"
LONGEST = 600


@dataclass(frozen=True, slots=True)
class Generality:
    general: float
    """The probability that the rule applies in every conversation."""
    vital: float
    """The probability that the rule is general, and that missing it does harm."""


def generality(text: str) -> Generality:
    bias, weights = _weights()
    odds = np.exp(bias + sum(weights[each] for each in word_features(text[:LONGEST]) if each in weights))
    _, ordinary, vital = (odds / odds.sum()).tolist()
    return Generality(ordinary + vital, vital)


@cache
def _weights() -> tuple[Floats, dict[str, Floats]]:
    with np.load(RULES) as stored:
        return stored["bias"], dict(zip(stored["features"].tolist(), stored["weights"], strict=True))
