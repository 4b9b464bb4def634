"""Calibrating any encoder's similarities to the scale of the default encoder, on which relevance was fitted."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from memsift.models.encoder import Encoder
from memsift.models.manifest import RELEVANCE, WEIGHTS, Spread
from memsift.models.transformer import Floats

LEAST_GAP = 0.01


@dataclass(frozen=True, slots=True)
class Scale:
    factor: float = 1
    shift: float = 0

    def __call__(self, cosines: Floats) -> Floats:
        return np.asarray(cosines * self.factor + self.shift, np.float32)


@lru_cache(maxsize=1)
def scale_of(encoder: Encoder) -> Scale:
    """The encoder's linear calibration. A weaker one cannot match both recall and precision, so this compromises."""
    if encoder.is_tuned or (own := spread_of(encoder)).gap < LEAST_GAP:
        return Scale()
    tuned = RELEVANCE.spread
    factor = float(np.sqrt(tuned.gap / own.gap * tuned.deviation / max(own.deviation, LEAST_GAP)))
    return Scale(factor, tuned.unrelated - factor * own.unrelated)


def spread_of(encoder: Encoder) -> Spread:
    """How the encoder scores a few messages against the memory that each needs, and against the others."""
    pairs = [line.split(" | ") for line in (WEIGHTS / "probes.txt").read_text("utf-8").splitlines()]
    messages, memories = zip(*pairs, strict=True)
    # Only the default encoder marks a query, and an endpoint is faster when it is asked for many texts at once.
    asked = list(map(encoder.encode_query, messages)) if encoder.is_tuned else encoder.encode(messages)
    cosines = np.stack(asked) @ np.stack(encoder.encode(memories)).T
    others = cosines[~np.eye(len(pairs), dtype=np.bool_)]
    return Spread(unrelated=others.mean(), deviation=others.std(), gap=cosines.diagonal().mean() - others.mean())
