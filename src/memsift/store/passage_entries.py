"""What source search finds each passage by. An entry goes when its passage does, and is made anew when that changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from memsift.domain.source import Passage
from memsift.models.registry import Vector
from memsift.store import sql
from memsift.store.records import Records
from memsift.store.tables import passage_entries, passages
from memsift.store.terms import passage_terms
from memsift.text.dates import find_dates
from memsift.text.normalize import fold

HALF = np.dtype("<f2")
SIGNATURE_BITS = 11  # A reply of usual length sets a third of the 2,048 bits.
DATED_WITHIN = 1000

_UNENTERED = sa.select(passages.c.key).where(~sa.exists().where(passage_entries.c.passage == passages.c.key))


@dataclass(frozen=True, slots=True, kw_only=True)
class PassageEntry:
    key: int = 0
    bank: int
    passage: int
    said_at: datetime
    occurred_start: datetime | None
    occurred_end: datetime | None
    encoder: str
    """Empty until it has its vectors."""
    pieces: int
    signature: bytes
    terms: bytes
    vectors: bytes

    @classmethod
    def of(cls, passage: Passage, encoder: str = "", vectors: Sequence[Vector] = ()) -> "PassageEntry":
        said_at = passage.said_at or passage.recorded_at
        local = said_at.astimezone(timezone(timedelta(minutes=passage.utc_offset)))
        named = next(iter(find_dates(passage.text[:DATED_WITHIN], local)), None)
        return cls(
            bank=passage.bank,
            passage=passage.key,
            said_at=said_at,
            occurred_start=named.start if named else None,
            occurred_end=named.end if named else None,
            encoder=encoder,
            pieces=len(vectors),
            signature=signature_of(fold(passage.text)).tobytes(),
            terms=passage_terms(passage),
            vectors=b"".join(vector.values.astype(HALF).tobytes() for vector in vectors),
        )


def signature_of(folded: str) -> NDArray[np.uint8]:
    """A Bloom filter of the text's runs of three characters. A text has every bit that any part of it has."""
    codes = np.frombuffer(folded.encode("utf-32-le", "replace"), "<u4")
    hashes = ((codes[:-2] * 65599 + codes[1:-1]) * 65599 + codes[2:]) * np.uint32(2654435761)
    bits = np.zeros(1 << SIGNATURE_BITS, np.bool_)
    bits[hashes >> (32 - SIGNATURE_BITS)] = True
    return np.packbits(bits)


class PassageEntries(Records[PassageEntry]):
    table, record = passage_entries, PassageEntry

    def put(self, entries: Sequence[PassageEntry]) -> None:
        """Store entries under new keys, by which the indexes in memory notice them."""
        self._delete(self._among("passage", (entry.passage for entry in entries)))
        self.add_all(entries)

    def count(self, bank: int) -> int:
        return self._count(passage_entries.c.bank == bank)

    def after(self, bank: int, key: int) -> Iterator[Sequence[sa.Row[Any]]]:
        """Rows in batches, with times as plain numbers."""
        query = sa.select(*map(sql.raw, passage_entries.c)).where(
            passage_entries.c.bank == bank, passage_entries.c.key > key
        )
        ordered = query.order_by(passage_entries.c.key).execution_options(stream_results=not key)
        return self._connection.execute(ordered).partitions(5000)

    def missing(self, after: int, limit: int) -> list[int]:
        """The first passages past a key that have no entry."""
        query = _UNENTERED.where(passages.c.key > after).order_by(passages.c.key)
        return list(self._connection.scalars(query.limit(limit)))

    def missing_in(self, bank: int, limit: int) -> list[int]:
        """Those of a bank's newest passages that have no entry."""
        newest = sa.select(passages.c.key).where(passages.c.bank == bank).order_by(passages.c.key.desc()).limit(limit)
        return list(self._connection.scalars(_UNENTERED.where(passages.c.key.in_(newest))))

    def without_vectors(self, encoder: str, limit: int) -> list[int]:
        """Passages whose entries this encoder has not seen."""
        query = sa.select(passage_entries.c.passage).where(sql.differs(passage_entries.c.encoder, encoder))
        return list(self._connection.scalars(query.limit(limit)))

    def count_without_vectors(self, encoder: str) -> int:
        every = self._connection.scalar(sa.select(sa.func.count()).select_from(passages)) or 0
        return every - self._count(passage_entries.c.encoder == encoder)
