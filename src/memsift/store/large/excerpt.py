"""The memories that a search found, with what ranking must know of the rest of the bank."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsift.models.registry import Vector
from memsift.models.transformer import Floats
from memsift.store.large.entries import RECORD
from memsift.store.scorable import Mask, Rows, Scorable
from memsift.store.terms import TERM, Field, Terms, in_field

COSINE = np.dtype(">f4")


class Found(NamedTuple):
    """Entries, packed end to end. A cosine is NaN where there is no vector to compare."""

    records: bytes
    terms: bytes
    cosines: bytes

    @property
    def keys(self) -> NDArray[np.int64]:
        return np.frombuffer(self.records, RECORD)["key"]


@dataclass(slots=True)
class Surroundings:
    size: int
    length: int
    holders: Mapping[int, int]
    """How many of the bank's memories hold each of the query's terms."""
    following: dict[int, int] = field(default_factory=dict)
    """The key of the memory said next, where that was looked up."""
    entities: set[int] = field(default_factory=set)
    """Those whose every mention was fetched."""


class Excerpt(Scorable):
    def __init__(self, found: Sequence[Found], gone: Collection[int], rest: Surroundings | None) -> None:
        """Of an entry that was found twice, the first counts. With no `rest`, these are all that may be recalled."""
        packed = Found(*(b"".join(column) for column in zip(*found, strict=True)))
        records = np.frombuffer(packed.records, RECORD)
        keys, kept = np.unique(records["key"], return_index=True)
        kept = kept[~np.isin(keys, list(gone))]
        row_of = np.full(len(records), -1, np.int32)
        row_of[kept] = np.arange(len(kept))
        self.size, self._rest = len(kept), rest
        self._columns = {name: records[name][kept] for name in RECORD.names or ()}
        self._cosines = np.frombuffer(packed.cosines, COSINE)[kept].astype(np.float32)
        self._terms, self._rows = np.frombuffer(packed.terms, TERM), np.repeat(row_of, records["terms"])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column]

    @property
    def by_time(self) -> NDArray[np.intp]:
        return np.argsort(self["true_from"], kind="stable")

    def cosines(self, vector: Vector | None) -> tuple[Floats, Mask]:
        """The database has worked them out, for the vector that was searched for."""
        return np.nan_to_num(self._cosines), ~np.isnan(self._cosines)

    def holding(self, term: int, allowed: Mask) -> Rows:
        rows = self._rows[self._terms == term]
        rows = rows[rows >= 0]
        return np.asarray(rows[allowed[rows]])

    def entities(self, row: int) -> Terms:
        named = self.all_entities(row)
        return named if self._rest is None else named[np.isin(named, list(self._rest.entities))]

    def all_entities(self, row: int) -> Terms:
        held: Terms = self._terms[self._rows == row]
        return held[in_field(held, Field.ENTITY)]

    def gaps(self, order: NDArray[np.intp]) -> Mask | bool:
        if self._rest is None:
            return False
        following = np.zeros(self.size, np.int64)
        known = np.flatnonzero(np.isin(self["key"], list(self._rest.following)))
        following[known] = [self._rest.following[key] for key in self["key"][known].tolist()]
        return np.asarray(following[order[:-1]] != self["key"][order[1:]])

    def _extent(self, allowed: Mask) -> tuple[int, float]:
        return (self._rest.size, self._rest.length) if self._rest else super()._extent(allowed)

    def _holders(self, term: int, rows: Rows) -> int:
        return max(self._rest.holders.get(term, 0) if self._rest else 0, len(rows))
