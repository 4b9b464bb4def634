"""What was said just before and after a memory, in whichever document."""

import numpy as np

from memsift.inference.transformer import Floats
from memsift.store.scorable import Mask, Scorable

LONGEST_PAUSE = 30 * 60 * 1_000_000
REACH = {-1: 0.8, 1: 0.6, -2: 0.6, 2: 0.5}
"""How much a memory gets from the one this many places away. An answer follows its question, so earlier lends more."""


class Timeline:
    """The allowed rows in the order said. A long pause, or another owner, ends a conversation."""

    def __init__(self, index: Scorable, allowed: Mask) -> None:
        self._order = index.by_time[allowed[index.by_time]]
        times, owners = index["true_from"][self._order], index["owner"][self._order]
        ends = (np.diff(times) > LONGEST_PAUSE) | (np.diff(owners) != 0) | index.gaps(self._order)
        self._conversation = np.cumsum(np.r_[False, ends])

    def lent(self, scores: Floats) -> Floats:
        """The most that each row gets from a neighbour. `scores` has the rows on its last axis."""
        ordered = scores[..., self._order]
        best = np.zeros_like(ordered)
        for distance, weight in REACH.items():
            earlier, later = slice(None, -abs(distance)), slice(abs(distance), None)
            giver, taker = (earlier, later) if distance < 0 else (later, earlier)
            together = np.float32(weight) * (self._conversation[giver] == self._conversation[taker])
            np.maximum(best[..., taker], ordered[..., giver] * together, out=best[..., taker])
        found = np.zeros_like(scores)
        found[..., self._order] = best
        return found
