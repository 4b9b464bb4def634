"""Which rows hold which terms, in arrays: eight bytes for each occurrence."""

import numpy as np
from numpy.typing import NDArray

from memsift.store.terms import TERM, Terms

Rows = NDArray[np.int32]
# A lookup scans the unsorted tail, and sorting it in costs a pass over everything.
LONGEST_TAIL = 20_000


class Postings:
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
