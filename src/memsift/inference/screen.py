"""A small network that reads a comparison. It sets most pairs aside, and judges alone when nothing better can."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from memsift.inference.comparison import Meaning, Words, compare_meanings, compare_words
from memsift.inference.transformer import Floats

WEIGHTS = Path(__file__).with_name("weights")


@dataclass(frozen=True, slots=True)
class Comparison:
    measures: Floats
    buckets: list[int]
    vectors: Floats

    @classmethod
    def of(cls, words: tuple[Words, Words], meanings: tuple[Meaning, Meaning] | None) -> "Comparison":
        measures, buckets = compare_words(*words)
        if meanings is None:
            return cls(measures, buckets, np.zeros(0, np.float32))
        alignment, vectors = compare_meanings(*meanings)
        return cls(np.concatenate([measures, alignment]), buckets, vectors)


class Screen:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self.weights: dict[str, Floats] = {name: stored[name].astype(np.float32) for name in stored}

    def logits(self, comparisons: Sequence[Comparison]) -> Floats:
        """A row for each pair: same, both, replaces."""
        weights = self.weights
        measures = np.stack([pair.measures for pair in comparisons])
        hidden = (measures - weights["centre"]) / weights["spread"] @ weights["measures"] + weights["bias"]
        hidden += np.stack([pair.vectors for pair in comparisons]) @ weights["vectors"]
        marks = np.stack([weights["buckets"][pair.buckets].sum(axis=0) for pair in comparisons])
        hidden = np.maximum(hidden + marks @ weights["marks"], 0)
        hidden = np.maximum(hidden @ weights["middle"] + weights["middle_bias"], 0)
        return np.asarray(hidden @ weights["out"] + weights["out_bias"], np.float32)


@cache
def load_screen(*, with_meaning: bool) -> Screen:
    return Screen(WEIGHTS / ("judge_screen.npz" if with_meaning else "judge_words.npz"))
