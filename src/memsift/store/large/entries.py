"""A memory as a large bank's table holds it, and the record of each such table."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from pydantic_core import to_json

from memsift.domain.bank import Bank
from memsift.domain.tags import LABELS
from memsift.models.transformer import Floats
from memsift.store.large import facets
from memsift.store.memories import FLOAT
from memsift.store.scorable import NEVER
from memsift.store.terms import TERM, Field, in_field

_RANKED_TIMES = ("true_from", "said_at", "occurred_start", "occurred_end")
_MOST_TERMS = 50_000  # A tsvector holds 1 MB. The last terms are kept, since entities and the speaker are there.
_FACETS = ("type", "state", "owner", *LABELS)
COLUMNS = ("key", "tags", "terms", "encoder", "vector", "true_until", "expires_at", *_RANKED_TIMES, *_FACETS)
"""Of a memory, to make its entry from."""

RECORD = np.dtype(
    [(name, "<i8") for name in ("key", *_RANKED_TIMES)]
    + [("owner", "<u4"), ("terms", "<u4"), ("length", "<f4"), ("is_chunk", "?"), ("is_valid", "?")]
)
"""What ranking reads. Packed, thousands of them come back from a query as one value."""


@dataclass(frozen=True, slots=True)
class IndexRow:
    key: int
    true_from: int
    true_until: int
    expires_at: int
    record: bytes
    terms: bytes
    labels: frozenset[str]
    vector: Floats | None


def entry_of(row: sa.Row[Any], bank: Bank, encoder: str) -> IndexRow:
    terms = np.frombuffer(row.terms, TERM)
    true_from, said_at, start, end, true_until, expires_at = (
        NEVER if (time := getattr(row, name)) is None else time for name in (*_RANKED_TIMES, "true_until", "expires_at")
    )
    sizes = (len(terms), np.count_nonzero(in_field(terms, Field.TEXT)))
    flags = (row.kind is None, row.state == "valid")
    record = np.array((row.key, true_from, said_at, start, end, zlib.crc32(row.owner.encode()), *sizes, *flags), RECORD)
    labels = {
        *map(facets.word, terms[-_MOST_TERMS:].tolist()),
        *(facets.label(name, getattr(row, name)) for name in _FACETS),
        *(facets.label("tag", tag) for tag in row.tags),
        facets.label("tag_count", len(row.tags)),
        facets.label("scope", tuple(sorted(bank.isolating(row.tags)))),
        *(facets.dated(said_at, said_at) if said_at != NEVER else []),
        *(facets.dated(start, start if end == NEVER else end) if start != NEVER else []),
    }
    vector = np.frombuffer(row.vector, FLOAT) if row.encoder == encoder else None
    return IndexRow(row.key, true_from, true_until, expires_at, record.tobytes(), row.terms, frozenset(labels), vector)


def vector_text(values: Floats) -> str:
    return to_json(values.astype(np.float64).round(6).tolist()).decode()


def basis_of(bank: Bank) -> str:
    """A hash of the format and settings that entries depend on. When it changes, they are void."""
    return facets.label("basis", (RECORD.descr, bank.generation, bank.config.isolating_tag_prefixes))


@dataclass(frozen=True, slots=True)
class SearchTable:
    """A row of `search_tables`: one bank's table, and how far it has caught up."""

    key: int
    bank: int
    basis: str
    encoder: str
    revision: int
    size: int
    length: int

    @property
    def entries(self) -> str:
        return f"search_{self.key}_entries"

    @property
    def counts(self) -> str:
        """How many entries have each label."""
        return f"search_{self.key}_counts"
