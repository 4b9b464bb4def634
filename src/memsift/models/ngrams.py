"""A sentence as hashed runs of words and letters, which need no model."""

import re
import zlib

import numpy as np
from numpy.typing import NDArray

from memsift.models.sentence import Sentence
from memsift.text.normalize import HAN, fold

BUCKETS = 1 << 15

_UNIT = re.compile(rf"[{HAN}]|[^\W\d_{HAN}]+|\d+|\S")
_NUMBER = re.compile(r"\d+")


def hashed(sentence: Sentence) -> NDArray[np.intp]:
    """The buckets of its n-grams, of who says it, and of how the sentence before it ended."""
    own = grams(sentence.text)
    units = _units(sentence.text)
    setting = [f"{sentence.setting} {_units(sentence.before)[-2]}", f"{min(len(units) // 3, 8)} long"]
    by_voice = [f"{sentence.voice == 'assistant'} {unit}" for unit in units]
    return buckets([*own, *setting, *by_voice, *[sentence.voice] * 3])


def grams(text: str) -> list[str]:
    units = _units(text)
    runs = [" ".join(units[at : at + size]) for size in (1, 2, 3) for at in range(len(units) - size + 1)]
    letters = [f"<{unit}>"[at : at + 4] for unit in units if len(unit) > 3 for at in range(len(unit) - 1)]
    return [*runs, *(f"#{piece}" for piece in letters)]


def buckets(features: list[str]) -> NDArray[np.intp]:
    return np.array([zlib.crc32(feature.encode(errors="replace")) % BUCKETS for feature in features], np.intp)


def _units(text: str) -> list[str]:
    return ["^", *_UNIT.findall(_NUMBER.sub("0", fold(text))), "$"]
