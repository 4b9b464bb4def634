"""A small network that points to the words, anywhere in a few exchanges, that a claim needs in order to stand alone.

It reads the base model's lower states, and the features of `pointer_inputs`. `training/pointer.py` has the network.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from memsift.models.manifest import WEIGHTS
from memsift.models.pointer_inputs import Excerpt, MessageLike, excerpts, features, lower_states
from memsift.models.tagger import sigmoid, softmax
from memsift.models.transformer import Floats, Transformer, open_graph
from memsift.text.sentences import Span

Slot = Literal["subject", "value", "reason", "project"]
SLOTS: tuple[Slot, ...] = get_args(Slot)
GRAPH = WEIGHTS / "pointer.onnx"

LONGEST_SPAN = 28
LIKELY_INSIDE = 0.3


@dataclass(frozen=True, slots=True)
class Pointed:
    message: int
    span: Span
    needed: float
    """The probability that this slot should be filled at all."""
    confidence: float
    """The probability that the span is, or overlaps, the right words."""


class Pointer:
    def __init__(self, model: Transformer) -> None:
        self._model, self._session = model, open_graph(GRAPH)

    def point(
        self, messages: Sequence[MessageLike], at: int, claims: Sequence[tuple[Span, str]]
    ) -> list[dict[Slot, Pointed]]:
        """For each claim of the message `at`, given with its label, the likeliest words for each slot."""
        found: list[dict[Slot, Pointed]] = []
        known: dict[bytes, Floats] = {}
        for claim, label in claims:
            window = excerpts(messages, at, claim, label)
            for ids in (each.tokens.ids for each in window if each.tokens.ids.tobytes() not in known):
                known[ids.tobytes()] = lower_states(self._model, ids)
            states = np.concatenate([known[each.tokens.ids.tobytes()] for each in window])
            described = features(messages, window, states, at, claim, label)
            spans, needed = self._session.run(None, {"states": states[None], "features": described[None]})
            found.append(best_spans(window, described[:, 0] == 0, spans[0], needed[0]))
        return found


def best_spans(
    window: Sequence[Excerpt], is_free: NDArray[np.bool_], logits: Floats, needed: Floats
) -> dict[Slot, Pointed]:
    """The likeliest span for each slot, from its start and end logits, widened within one sentence or cell.

    The same words in another place are the same answer, so their probability counts too.
    """
    owners = [(each, row) for each in window for row in range(len(each.tokens))]
    ids = np.concatenate([each.tokens.ids for each in window])
    line_of = np.cumsum(np.concatenate([each.breaks | each.stops for each in window]) | np.diff(is_free, prepend=False))
    firsts, lasts = np.nonzero(np.triu(np.tril(line_of[:, None] == line_of, LONGEST_SPAN)) & is_free)
    found: dict[Slot, Pointed] = {}
    for number, slot in enumerate(SLOTS if len(firsts) else ()):
        chances = softmax(logits[firsts, 2 * number] + logits[lasts, 2 * number + 1])
        edges = np.bincount(firsts, chances, len(ids) + 1) - np.bincount(lasts + 1, chances, len(ids) + 1)
        inside = np.cumsum(edges)[:-1]
        peak = inside.argmax()
        likeliest = (chances * (firsts <= peak) * (lasts >= peak)).argmax()
        is_widened = (firsts <= firsts[likeliest]) & (lasts >= lasts[likeliest])
        is_widened &= np.minimum(inside[firsts], inside[lasts]) >= LIKELY_INSIDE * inside[peak]
        best = np.where(is_widened, lasts - firsts + 1, chances).argmax()
        (excerpt, first), (_, last) = owners[firsts[best]], owners[lasts[best]]
        span = int(excerpt.tokens.starts[first]), int(excerpt.tokens.ends[last])
        confidence = min(float(inside[ids == ids[peak]].sum()), 1)
        found[slot] = Pointed(excerpt.message, span, float(sigmoid(needed)[number]), confidence)
    return found
