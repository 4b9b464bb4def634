"""The screen: a small network that filters out most pairs, and judges those that the entailment model skips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from memsift.models.comparison import Meaning, Words, compare_meanings, compare_words
from memsift.models.manifest import WEIGHTS
from memsift.models.transformer import Floats

SCREEN = WEIGHTS / "judge_screen.npz"


@dataclass(frozen=True, slots=True)
class Comparison:
    measures: Floats
    buckets: list[int]
    vectors: Floats
    cosine: float

    @classmethod
    def of(cls, words: tuple[Words, Words], meanings: tuple[Meaning, Meaning]) -> "Comparison":
        measures, buckets = compare_words(*words)
        alignment, vectors = compare_meanings(*meanings)
        cosine = float(meanings[0].sentence @ meanings[1].sentence)
        return cls(np.concatenate([measures, alignment]), buckets, vectors, cosine)


class Screen:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = {name: values.astype(np.float32) for name, values in weights.items()}

    def logits(self, comparisons: Sequence[Comparison]) -> Floats:
        """A row for each pair: same, both, replaces."""
        weights = self._weights
        measures = np.stack([pair.measures for pair in comparisons])
        hidden = (measures - weights["centre"]) / weights["spread"] @ weights["measures"] + weights["bias"]
        hidden += np.stack([pair.vectors for pair in comparisons]) @ weights["vectors"]
        marks = np.stack([weights["buckets"][pair.buckets].sum(axis=0) for pair in comparisons])
        hidden = np.maximum(hidden + marks @ weights["marks"], 0)
        hidden = np.maximum(hidden @ weights["middle"] + weights["middle_bias"], 0)
        return np.asarray(hidden @ weights["out"] + weights["out_bias"], np.float32)

    def alone(self, logits: Floats) -> Floats:
        """The screen's logits when it judges alone. It errs more than the entailment model, so it favours "both"."""
        return logits - self._weights["caution"]

    def blended(self, logits: Floats, entailed: Floats) -> Floats:
        own, other = self._weights["blend"]
        return np.asarray(own * logits + other * entailed + self._weights["blend_bias"], np.float32)


def probabilities(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


@cache
def load_screen() -> Screen:
    with np.load(SCREEN) as weights:
        return Screen(weights)
