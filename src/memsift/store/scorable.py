"""Memories as arrays, as ranking sees them: a whole bank, or an excerpt of one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsift.models.registry import Vector
from memsift.models.transformer import Floats
from memsift.store.terms import Terms

Mask = NDArray[np.bool_]
Rows = NDArray[np.int32]
NEVER = np.iinfo(np.int64).max
"""Stands for a time that is not set."""

_SATURATION, _LENGTH_EFFECT = 0.9, 0.4  # BM25's k1 and b, at the values usual for short passages.


class Scorable(ABC):
    size: int
    _columns: dict[str, NDArray[Any]]

    def __getitem__(self, column: str) -> NDArray[Any]:
        """A value for each row. `is_chunk` marks those that are stored as they came, with no labels."""
        return self._columns[column][: self.size]

    @property
    @abstractmethod
    def by_time(self) -> NDArray[np.intp]:
        """The rows in the order in which they were first said."""

    @abstractmethod
    def cosines(self, vector: Vector | None) -> tuple[Floats, Mask]:
        """Each row's similarity to the vector, and whether the two can be compared at all."""

    @abstractmethod
    def holding(self, term: int, allowed: Mask) -> Rows:
        """Each allowed row that holds the term, as often as it does."""

    @abstractmethod
    def entities(self, row: int) -> Terms: ...

    def everything(self) -> Mask:
        return np.ones(self.size, np.bool_)

    def gaps(self, order: NDArray[np.intp]) -> Mask | bool:
        """Whether memories that are not here may lie between each of these rows and the next."""
        return False

    def bm25(self, terms: Iterable[int], allowed: Mask) -> Iterator[tuple[Rows, float, Floats]]:
        """For each term: the allowed rows that hold it, its rarity among them, and its weight in each, about 1."""
        count, length = self._extent(allowed)
        typical = max(length / max(count, 1), 1)
        for term in terms:
            rows = self.holding(term, allowed)
            rows, times = np.unique(rows, return_counts=True) if len(rows) else (rows, rows)
            damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self["length"][rows] / typical)
            yield rows, rarity(self._holders(term, rows), count), times * (_SATURATION + 1) / (times + damping)

    def _extent(self, allowed: Mask) -> tuple[int, float]:
        """How many memories a word's rarity is judged among, and their total length."""
        return int(np.count_nonzero(allowed)), float(self["length"].sum(where=allowed))

    def _holders(self, term: int, rows: Rows) -> int:
        return len(rows)


def rarity(holding: int, among: int) -> float:
    """BM25's weight for a word. One that is nowhere counts as rare, not as outweighing all that are there."""
    holding = max(holding, 1)
    return math.log(1 + (max(among - holding, 0) + 0.5) / (holding + 0.5))
