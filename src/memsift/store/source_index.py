"""A bank's passages as arrays, for source search. It is rebuilt from their entries in the store."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsift.domain.bank import Bank
from memsift.models.registry import Vector
from memsift.models.transformer import Floats
from memsift.store.column_index import ColumnIndex, roomy
from memsift.store.passage_entries import HALF, signature_of
from memsift.store.scorable import NEVER, Mask, Rows
from memsift.store.store import Transaction
from memsift.store.terms import TERM, Terms

_TIMES = ("said_at", "occurred_start", "occurred_end")


class SourceIndex(ColumnIndex):
    """The store says which passages a reader may see, so the row of a deleted one is never allowed."""

    column_types = {"owner": np.int8} | dict.fromkeys((*_TIMES, "true_from"), np.int64)

    def _reset(self, basis: tuple[object, ...]) -> None:
        super()._reset(basis)
        self._last_entry = self._pieces = 0
        self._signatures = np.empty((0, len(signature_of(""))), np.uint8)
        self._vectors, self._row_of_piece = np.empty((0, 0), np.float32), np.empty(0, np.int32)

    @property
    def weight(self) -> int:
        return max(self.size, self._pieces)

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
        self._last_entry = rows[-1].key
        times = {name: [NEVER if (time := getattr(row, name)) is None else time for row in rows] for name in _TIMES}
        values = {"key": [row.passage for row in rows], "true_from": times["said_at"], **times}
        alike = {"owner": 0, "is_chunk": True, "is_valid": True}
        numbers = self._extend(values | alike, [np.frombuffer(row.terms, TERM) for row in rows])
        self._signatures = roomy(self._signatures, self.size)
        self._signatures[numbers] = [np.frombuffer(row.signature, np.uint8) for row in rows]
        counts = [row.pieces if row.encoder == encoder else 0 for row in rows]
        if total := sum(counts):
            packed = b"".join(row.vectors for row, count in zip(rows, counts, strict=True) if count)
            self._add_pieces(np.frombuffer(packed, HALF).reshape(total, -1), np.repeat(numbers, counts))

    def _add_pieces(self, vectors: NDArray[Any], rows: Rows) -> None:
        first, self._pieces = self._pieces, self._pieces + len(rows)
        self._vectors = roomy(self._vectors if first else np.empty_like(vectors[:0], np.float32), self._pieces)
        self._row_of_piece = roomy(self._row_of_piece, self._pieces)
        self._vectors[first : self._pieces], self._row_of_piece[first : self._pieces] = vectors, rows
