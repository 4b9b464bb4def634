"""What was said just before and after a memory, in whichever document."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from memsift.models.transformer import Floats
from memsift.store.scorable import Mask, Rows, Scorable

LONGEST_PAUSE = 30 * 60 * 1_000_000
REACH = {-1: 0.8, 1: 0.6, -2: 0.6, 2: 0.5}
"""How much a memory gets from the one this many places away. An answer follows its question, so earlier lends more."""


_MARGIN = max(REACH)
_LAST: "WeakKeyDictionary[Scorable, Timeline]" = WeakKeyDictionary()


class Timeline:
    """The allowed rows in the order said. A long pause, or another owner, ends a conversation."""

    def __init__(self, index: Scorable, allowed: Mask) -> None:
        self._by_time, self._allowed = index.by_time, allowed
        self._order = self._by_time[allowed[self._by_time]]
        self._places = np.zeros(index.size, np.int32)
        self._places[self._order] = np.arange(len(self._order))
        times, owners = index["true_from"][self._order], index["owner"][self._order]
        ends = (np.diff(times) > LONGEST_PAUSE) | (np.diff(owners) != 0) | index.gaps(self._order)
        conversation = np.cumsum(np.r_[False, ends])
        padded = np.pad(conversation, _MARGIN, constant_values=-1)
        self._shares = {
            distance: np.float32(weight) * (padded[_MARGIN - distance :][: len(conversation)] == conversation)
            for distance, weight in REACH.items()
        }
        """How much of its score each place lends to the one that has it at that distance."""

    @classmethod
    def of(cls, index: Scorable, allowed: Mask) -> "Timeline":
        """One recall after another usually allows the same rows."""
        last = _LAST.get(index)
        if last is None or last._by_time is not index.by_time or not np.array_equal(last._allowed, allowed):
            last = _LAST[index] = cls(index, allowed)
        return last

    def lent(self, scores: Floats) -> Floats:
        """The most that each row gets from a neighbour."""
        ordered, best = scores[self._order], np.zeros(len(self._order) + 2 * _MARGIN, np.float32)
        for distance, shares in self._shares.items():
            takers = best[_MARGIN - distance :][: len(ordered)]
            np.maximum(takers, ordered * shares, out=takers)
        return self._by_row(best)

    def gained(self, words: Sequence[tuple[Rows, Floats]]) -> Floats:
        """For each word, how much more a row gets from a neighbour than it has itself; summed over the words."""
        width = len(self._order) + 2 * _MARGIN
        best = np.zeros(len(words) * width, np.float32)
        if words:
            places = self._places[np.concatenate([rows for rows, _ in words])]
            scores = np.concatenate([scores for _, scores in words], dtype=np.float32)
            givers = places + np.repeat(np.arange(len(words)) * width + _MARGIN, [len(rows) for rows, _ in words])
            for distance, shares in self._shares.items():
                takers = givers - distance
                best[takers] = np.maximum(best[takers], scores * shares[places])
            best[givers] = np.maximum(best[givers] - scores, 0)
        return self._by_row(best.reshape(-1, width).sum(axis=0))

    def _by_row(self, by_place: Floats) -> Floats:
        found = np.zeros(len(self._places), np.float32)
        found[self._order] = by_place[_MARGIN:-_MARGIN]
        return found
