"""A small network that judges each value that could be a secret by its shape and the characters around it.

It needs no download, since masking comes before anything is stored. `training/secrets.py` makes its weights.
"""

import re
import string
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsift.text.secrets.cues import KINDS, find_cues
from memsift.text.secrets.spans import Span
from memsift.text.secrets.values import Shape, read_value, shape_of

WEIGHTS = Path(__file__).with_name("classifier.npz")
BUCKETS, AT_ONCE = 1 << 14, 256
SHORTEST, LONGEST, SHORT_TEXT = 4, 512, 200
BEFORE, AFTER, VALUE, EARLIER = 128, 40, 32, 192
POOLS = [
    pool
    for edges in (
        (0, 64, 104, 120, 126, BEFORE),
        (BEFORE, BEFORE + 2, BEFORE + 10, BEFORE + AFTER),
        (BEFORE + AFTER, BEFORE + AFTER + VALUE, BEFORE + AFTER + 2 * VALUE),
        (BEFORE + AFTER + 2 * VALUE, BEFORE + AFTER + 2 * VALUE + EARLIER - 64, BEFORE + AFTER + 2 * VALUE + EARLIER),
    )
    for pool in pairwise(edges)
]
"""The stretches of a row of characters that are each summed up: before, after, the value, its shape, earlier turns."""

# A value starts a token, or follows what joins a name or a user to it.
_START = re.compile(r"(?:(?<![!-~])|(?<=[=:/,;|(\[{>&]))(?=[!-~]{4})|(?<=[!-~])(?=[\"'`][!-~]{4})|(?=[“「『][!-~]{4})")
_TELLING = re.compile(r"[^\s\d]{0,40}?(?:\d|[A-Za-z][!@#$%^&*+~?][A-Za-z]|[a-z][A-Z]\S*[a-z][A-Z]|[a-z]{16})")
_CLASSES = str.maketrans(string.ascii_letters + string.digits, "b" * 26 + "B" * 26 + "0" * 10) | str.maketrans(
    "abcdefABCDEF", "aaaaaaAAAAAA"
)
_DIGITS = str.maketrans(string.digits, "0" * 10)


class Inputs(NamedTuple):
    grams: NDArray[np.intp]
    """For each value and character, the buckets of the runs of one, two and four characters that end there."""
    facts: NDArray[np.float32]


def candidates(text: str) -> Iterator[Span]:
    """The values that are no plain words. A bare number is one only near a cue, or in a short text."""
    cues = [cue.end() for cue, _ in find_cues(text)]
    is_short = len(text) <= SHORT_TEXT
    for start in (each.start() for each in _START.finditer(text) if _TELLING.match(text, each.start())):
        value = read_value(text[start : start + LONGEST + 1], 0)
        if (
            value
            and value.shape >= Shape.WORD
            and SHORTEST <= len(value.text) < LONGEST
            and " " not in value.text.strip("0123456789 ")
        ):
            is_cued = bisect_right(cues, start + AFTER) > bisect_right(cues, start - BEFORE)
            if value.shape is not Shape.DIGITS or is_cued or is_short:
                yield start + value.span[0], start + value.span[1]


def inputs(text: str, spans: Sequence[Span], announced: Sequence[bool], earlier: str) -> Inputs:
    """`announced` says of each value whether the rules took it for a secret."""
    rows, facts, tail = [], [], earlier[-EARLIER:].rjust(EARLIER, "\0")
    cued_earlier = _cues(tail)
    for (start, end), is_announced in zip(spans, announced, strict=True):
        before, value, after = text[max(start - BEFORE, 0) : start], text[start:end], text[end : end + AFTER]
        short = value[: VALUE - 1] + "\3"
        words = before.rjust(BEFORE, "\0") + after.ljust(AFTER, "\1") + short.ljust(VALUE, "\0")
        rows.append(words.lower().translate(_DIGITS) + short.translate(_CLASSES).ljust(VALUE, "\4") + tail.lower())
        shares = [sum(map(test, value)) / len(value) for test in (str.isdigit, str.isupper, str.islower, str.isalnum)]
        sizes = [len(value) > size for size in (4, 6, 8, 12, 19, 31, 32, 39, 40, 63)]
        shape = [shape_of(value) == each for each in Shape]
        cues = [*_cues(before), *_cues(before[-32:]), *_cues(after), *cued_earlier]
        facts.append([is_announced, len(set(value)) / len(value), *shares, *sizes, *shape, *cues])
    one = np.frombuffer("".join(rows).encode("utf-32-le", "replace"), "<u4").reshape(len(rows), -1)
    two = one * np.uint32(1_000_003) + np.roll(one, 1, axis=1) * np.uint32(8191)
    four = two * np.uint32(31) + np.roll(two, 2, axis=1) * np.uint32(131_071)
    hashes = np.stack([one, two, four], axis=2) * np.uint32(2_654_435_761) >> np.uint32(12)
    return Inputs((hashes % BUCKETS).astype(np.intp), np.array(facts, np.float32))


def probabilities(text: str, spans: Sequence[Span], announced: Sequence[bool], earlier: str) -> Iterator[float]:
    weights = _weights()
    for at in range(0, len(spans), AT_ONCE):
        grams, facts = inputs(text, spans[at : at + AT_ONCE], announced[at : at + AT_ONCE], earlier)
        characters = sum(weights["grams"][grams[:, :, size]] for size in range(grams.shape[2]))
        pooled = [np.asarray(characters)[:, start:end].max(axis=1) for start, end in POOLS]
        hidden = np.maximum(np.hstack([*pooled, facts]) @ weights["hidden.weight"].T + weights["hidden.bias"], 0)
        yield from (0.5 + 0.5 * np.tanh((hidden @ weights["out.weight"][0] + weights["out.bias"]) / 2)).tolist()


def _cues(text: str) -> list[bool]:
    found = {id(kind) for _, kind in find_cues(text)}
    return [id(kind) in found for kind in KINDS.values()]


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    with np.load(WEIGHTS) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
