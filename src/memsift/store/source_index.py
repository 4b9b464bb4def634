"""A bank's passages as arrays, for source search. It is rebuilt from their entries in the store."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsift.domain.bank import Bank
from memsift.models.registry import Vector
from memsift.models.transformer import Floats
from memsift.store.passage_entries import HALF, signature_of
from memsift.store.postings import Postings, Rows
from memsift.store.scorable import NEVER, Mask, Scorable, roomy
from memsift.store.store import Transaction
from memsift.store.terms import TERM, Field, Terms, in_field

_TIMES = ("said_at", "occurred_start", "occurred_end")
_COLUMNS = {"key": np.int64, "live": np.bool_, "length": np.float32, "owner": np.int8} | dict.fromkeys(_TIMES, np.int64)


class SourceIndex(Scorable):
    """Rows are only added. The store says which passages a reader may see, so a deleted one is never allowed."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._reset(None)

    def _reset(self, basis: object) -> None:
        self.size = self._last_entry = self._pieces = 0
        self._basis = basis
        self._columns: dict[str, NDArray[Any]] = {name: np.empty(0, kind) for name, kind in _COLUMNS.items()}
        self._signatures = np.empty((0, len(signature_of(""))), np.uint8)
        self._vectors, self._row_of_piece = np.empty((0, 0), np.float32), np.empty(0, np.int32)
        self._postings = Postings()
        self._by_time = np.empty(0, np.intp)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns["said_at" if column == "true_from" else column][: self.size]

    @property
    def by_time(self) -> NDArray[np.intp]:
        if len(self._by_time) != self.size:
            self._by_time = np.lexsort((self["key"], self["said_at"]))
        return self._by_time

    @property
    def weight(self) -> int:
        return max(self.size, self._pieces)

    def chunks(self) -> Mask:
        return self.everything()

    def valid(self) -> Mask:
        return self.everything()

    def cosines(self, vector: Vector | None) -> tuple[Floats, Mask]:
        """A passage is as near as its nearest piece."""
        best = np.full(self.size, -np.inf, np.float32)
        if vector and self._pieces:
            np.maximum.at(best, self._row_of_piece[: self._pieces], self._vectors[: self._pieces] @ vector.values)
        return np.nan_to_num(best, neginf=0), np.isfinite(best)

    def piece_cosines(self, key: int, vector: Vector | None) -> list[float]:
        rows = np.flatnonzero(self["live"] & (self["key"] == key))
        first, end = self._row_of_piece[: self._pieces].searchsorted([rows[0], rows[0] + 1])
        return list(self._vectors[first:end] @ vector.values) if vector and end > first else []

    def holding(self, term: int, allowed: Mask) -> Rows:
        rows = self._postings.rows(term)
        return rows[allowed[rows]]

    def entities(self, row: int) -> Terms:
        return np.empty(0, TERM)

    def among(self, keys: NDArray[np.int64]) -> Mask:
        return np.asarray(self["live"] & np.isin(self["key"], keys))

    def may_hold(self, folded: str) -> Mask:
        """Every passage that holds the text, and a few that do not."""
        wanted = signature_of(folded)
        places = np.flatnonzero(wanted)[:16]
        return np.asarray((self._signatures[: self.size, places] & wanted[places] == wanted[places]).all(axis=1))

    def catch_up(self, tx: Transaction, bank: Bank, encoder: str | None) -> None:
        """Only the vectors of `encoder` are held."""
        basis = (bank.generation, encoder)
        if basis != self._basis or self.size > 2 * tx.passage_entries.count(bank.key) + 1000:
            self._reset(basis)
        for rows in tx.passage_entries.after(bank.key, self._last_entry):
            self._append(rows, encoder)

    def _append(self, rows: Sequence[Any], encoder: str | None) -> None:
        self["live"][np.isin(self["key"], [row.passage for row in rows])] = False
        first, self.size, self._last_entry = self.size, self.size + len(rows), rows[-1].key
        terms = [np.frombuffer(row.terms, TERM) for row in rows]
        values: dict[str, Any] = {
            "key": [row.passage for row in rows],
            "live": True,
            "owner": 0,
            "length": [np.count_nonzero(in_field(held, Field.TEXT)) for held in terms],
            **{name: [NEVER if (time := getattr(row, name)) is None else time for row in rows] for name in _TIMES},
        }
        for name, added in values.items():
            self._columns[name] = roomy(self._columns[name], self.size)
            self._columns[name][first : self.size] = added
        self._signatures = roomy(self._signatures, self.size)
        self._signatures[first : self.size] = [np.frombuffer(row.signature, np.uint8) for row in rows]
        numbers = np.arange(first, self.size, dtype=np.int32)
        self._postings.extend(np.concatenate(terms), np.repeat(numbers, [len(held) for held in terms]))
        counts = [row.pieces if row.encoder == encoder else 0 for row in rows]
        if total := sum(counts):
            packed = b"".join(row.vectors for row, count in zip(rows, counts, strict=True) if count)
            self._add_pieces(np.frombuffer(packed, HALF).reshape(total, -1), np.repeat(numbers, counts))

    def _add_pieces(self, vectors: NDArray[Any], rows: Rows) -> None:
        first, self._pieces = self._pieces, self._pieces + len(rows)
        self._vectors = roomy(self._vectors if first else np.empty_like(vectors[:0], np.float32), self._pieces)
        self._row_of_piece = roomy(self._row_of_piece, self._pieces)
        self._vectors[first : self._pieces], self._row_of_piece[first : self._pieces] = vectors, rows
