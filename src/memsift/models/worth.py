"""Classifying a finished memory's worth from its text alone. `training/MEMORIES.md` defines the labels.

A linear classifier reads the tagger's states, the base model's vector and the words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Literal, get_args

import numpy as np

from memsift.models.comparison import LONGEST
from memsift.models.encoder import unit
from memsift.models.manifest import WEIGHTS
from memsift.models.registry import Models
from memsift.models.tagger import softmax
from memsift.models.transformer import Floats, in_parallel
from memsift.text.dates import find_dates
from memsift.text.words import word_features

Label = Literal["note", "user", "timed", "progress", "chatter", "fragment"]

LABELS: tuple[Label, ...] = get_args(Label)
WORTH = WEIGHTS / "worth.npz"
_DATE, _ANY_DAY = "0date0", datetime(2024, 6, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class _Weights:
    mean: Floats
    whitening: Floats
    """Directions in which good memories vary, each scaled by how far it is to be shrunk."""
    dense: Floats
    bias: Floats
    words: dict[str, Floats]


def classify(texts: Sequence[str], models: Models) -> list[dict[Label, float]]:
    weights, found = _weights(), []
    for text, row in zip(texts, _features(texts, models), strict=True):
        known = [weights.words[each] for each in sorted(words_of(text)) if each in weights.words]
        chances = softmax(row @ weights.dense + weights.bias + np.sum(known, axis=0))
        found.append(dict(zip(LABELS, chances.tolist(), strict=True)))
    return found


def lasting(chances: dict[Label, float]) -> float:
    return chances["note"] + chances["user"]


def distinctive_vectors(texts: Sequence[str], models: Models) -> Floats:
    """Unit vectors of what sets each text apart from ordinary good memories, in its subject and in its form."""
    rows, whitening = np.stack(_features(texts, models)), _weights().whitening
    return np.stack([unit(row) for row in rows - rows @ whitening @ whitening.T])


def states_of(texts: Sequence[str], models: Models) -> list[Floats]:
    """Two rows for each text: the tagger's mean state, and the base model's vector."""
    texts = [text[:LONGEST] for text in texts]
    tagged = in_parallel(models.extractor.require().tagger.mean_state, texts)
    return [np.stack(rows) for rows in zip(tagged, models.backbone.require().encode(texts), strict=True)]


def centred(states: Floats, mean: Floats) -> Floats:
    return np.concatenate([unit(row) for row in states - mean])


def words_of(text: str) -> set[str]:
    """A text's words and bigrams. Absolute dates become one placeholder, so "until" counts and the year does not."""
    text = text[:LONGEST]
    for mention in reversed(find_dates(text, _ANY_DAY)):
        start, end = mention.span
        text = text if mention.relative else f"{text[:start]} {_DATE} {text[end:]}"
    return word_features(text)


def _features(texts: Sequence[str], models: Models) -> list[Floats]:
    return [centred(states, _weights().mean) for states in states_of(texts, models)]


@cache
def _weights() -> _Weights:
    with np.load(WORTH) as stored:
        arrays = {name: stored[name].astype(np.float32) for name in ("mean", "whitening", "dense", "bias")}
        return _Weights(**arrays, words=dict(zip(stored["features"].tolist(), stored["words"], strict=True)))
