"""What the indexes of memories and of passages share: columns that grow, and an inverted index of terms."""

import threading
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from memsift.store.scorable import Mask, Rows, Scorable
from memsift.store.terms import TERM, Field, Terms, in_field

_COLUMNS = {"key": np.int64, "length": np.float32} | dict.fromkeys(("live", "is_chunk", "is_valid"), np.bool_)
# A lookup scans the unsorted tail, and sorting it in costs a pass over everything.
LONGEST_TAIL = 20_000


class Postings:
    """Which rows hold which terms, at eight bytes for each occurrence."""

    def __init__(self) -> None:
        self._terms: Terms = np.empty(0, TERM)
        self._rows: Rows = np.empty(0, np.int32)
        self._tail_terms, self._tail_rows = self._terms, self._rows

    def extend(self, terms: Terms, rows: Rows) -> None:
        self._tail_terms = np.concatenate([self._tail_terms, terms])
        self._tail_rows = np.concatenate([self._tail_rows, rows])

    def rows(self, term: int) -> Rows:
        """Each row that holds the term, as often as it does."""
        if len(self._tail_terms) > LONGEST_TAIL:
            self._sort_in()
        wanted = np.uint32(term)
        first, end = self._terms.searchsorted(wanted), self._terms.searchsorted(wanted, "right")
        return np.concatenate([self._rows[first:end], self._tail_rows[self._tail_terms == wanted]])

    def _sort_in(self) -> None:
        order = np.argsort(self._tail_terms, kind="stable")
        places = self._terms.searchsorted(self._tail_terms[order], "right")
        self._terms = np.insert(self._terms, places, self._tail_terms[order])
        self._rows = np.insert(self._rows, places, self._tail_rows[order])
        self._tail_terms, self._tail_rows = self._terms[:0], self._rows[:0]


class ColumnIndex(Scorable):
    """Rows are only added: what changes gets a new row, and its old one stops being `live`."""

    column_types: ClassVar[dict[str, type]]
    """Of the columns that a subclass adds."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._reset((None,))

    def _reset(self, basis: tuple[object, ...]) -> None:
        """Drop every row. `basis` is whatever voids the rows when it changes."""
        self.size, self._basis = 0, basis
        self._columns = {name: np.empty(0, kind) for name, kind in (_COLUMNS | self.column_types).items()}
        self._postings = Postings()
        self._by_time: NDArray[np.intp] | None = None

    @property
    def by_time(self) -> NDArray[np.intp]:
        if self._by_time is None:
            self._by_time = np.lexsort((self["key"], self["true_from"]))
        return self._by_time

    def holding(self, term: int, allowed: Mask) -> Rows:
        rows = self._postings.rows(term)
        return rows[allowed[rows]]

    def _extend(self, values: dict[str, Any], terms: Sequence[Terms]) -> Rows:
        """Add a row for each array of terms, and return the rows' numbers."""
        first, self.size = self.size, self.size + len(terms)
        lengths = [np.count_nonzero(in_field(held, Field.TEXT)) for held in terms]
        for name, added in (values | {"live": True, "length": lengths}).items():
            self._columns[name] = roomy(self._columns[name], self.size)
            self._columns[name][first : self.size] = added
        numbers = np.arange(first, self.size, dtype=np.int32)
        self._postings.extend(np.concatenate(terms), np.repeat(numbers, [len(held) for held in terms]))
        self._by_time = self._continued(first)
        return numbers

    def _continued(self, first: int) -> NDArray[np.intp] | None:
        """The order in time with the rows from `first` added, if they all come last. Otherwise it is sorted afresh."""
        if self._by_time is None or not first:
            return None
        rows = np.r_[self._by_time[-1], first : self.size]
        order = rows[np.lexsort((self["key"][rows], self["true_from"][rows]))]
        return np.r_[self._by_time, order[1:]] if order[0] == rows[0] else None


def roomy(array: NDArray[Any], size: int) -> NDArray[Any]:
    """The array, or a copy with room for `size` rows and more."""
    if len(array) >= size:
        return array
    grown = np.zeros((size * 3 // 2, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
