"""Classifying a statement that was made in a project as personal or the project's own.

A logistic regression reads the base model's vector and the words. `training/README.md` defines the labels.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from memsift.models.comparison import LONGEST
from memsift.models.encoder import Encoder, unit
from memsift.models.manifest import WEIGHTS
from memsift.models.transformer import Floats
from memsift.text.words import word_features

PERSONAL_WEIGHTS = WEIGHTS / "personal.npz"


def personal(texts: Sequence[str], backbone: Encoder) -> list[float]:
    """For each text, the probability that it is about the user and holds in any project."""
    mean, dense, bias, words = _weights()
    texts = [text[:LONGEST] for text in texts]
    logits = [
        unit(vector - mean) @ dense + bias + sum(words.get(each, 0) for each in sorted(word_features(text)))
        for text, vector in zip(texts, backbone.encode(texts), strict=True)
    ]
    return [float(1 / (1 + np.exp(-logit))) for logit in logits]


@cache
def _weights() -> tuple[Floats, Floats, float, dict[str, float]]:
    with np.load(PERSONAL_WEIGHTS) as stored:
        words = dict(zip(stored["features"].tolist(), stored["words"].tolist(), strict=True))
        return stored["mean"], stored["dense"], float(stored["bias"]), words
