"""What sort of entry this is: a linear classifier over the tagger's labels, the encoder's vector and the words.

`training/doctor.py` fits it, on the entries in `training/data/entries`.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

import numpy as np

from memsift.models.comparison import LONGEST
from memsift.models.extractor import Classification
from memsift.models.registry import Models
from memsift.models.transformer import Floats
from memsift.text.dates import find_dates
from memsift.text.words import word_features

Nature = Literal["note", "user", "progress", "timed"]
"""A lasting note on the surroundings; something about the user; work in hand; what holds only up to its date."""

NATURES: tuple[Nature, ...] = get_args(Nature)
LABELS = ("task", "problem", "try", "fact", "pref", "decision", "event", "lesson", "cause", "fix", "now", "ref")
ENCODER = "paraphrase-multilingual-MiniLM-L12-v2"
"""The one whose vectors it was fitted on."""
DATE = "0date0"


def natures(texts: Sequence[str], models: Models, now: datetime) -> list[dict[Nature, float]]:
    dense, bias, words = _weights()
    texts, found = [text[:LONGEST] for text in texts], []
    for text, row in zip(texts, measures(texts, models), strict=True):
        known = [words[cue] for cue in cues(text, now) if cue in words]
        raised = np.exp(row @ dense + bias + np.sum(known, axis=0))
        found.append(dict(zip(NATURES, (raised / raised.sum()).tolist(), strict=True)))
    return found


def measures(texts: Sequence[str], models: Models) -> list[Floats]:
    classified, encoder = models.extractor.require().classify(texts), models.backbone.require()
    return [np.concatenate(parts) for parts in zip(map(_shares, classified), encoder.encode(texts), strict=True)]


def cues(text: str, now: datetime) -> set[str]:
    """Words and their pairs. Every date is one word, so that "until" and "since" count and the year does not."""
    for mention in reversed(find_dates(text, now)):
        start, end = mention.span
        text = text if mention.relative else f"{text[:start]} {DATE} {text[end:]}"
    return word_features(text)


def _shares(found: Classification) -> Floats:
    shares = [*(found.labels[label] for label in LABELS), found.topics["personal"], found.topics["content"]]
    return np.sqrt(np.array(shares, np.float32))


@cache
def _weights() -> tuple[Floats, Floats, dict[str, Floats]]:
    with files(__package__).joinpath("natures.npz").open("rb") as file, np.load(file) as stored:
        return stored["dense"], stored["bias"], dict(zip(stored["cues"].tolist(), stored["words"], strict=True))
