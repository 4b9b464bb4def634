"""The interface through which a bank's memories are searched, listed and counted. `Indexes.of` gives one."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.memory import Memory
from memsift.domain.selection import MemoryFilter, Page, Paging
from memsift.domain.tags import Tagged, matching
from memsift.models.registry import Vector
from memsift.store.scorable import Mask, Scorable
from memsift.store.tables import microseconds

if TYPE_CHECKING:
    from memsift.store.large.search import Search


class Faceted(Tagged, Protocol):
    def among(self, column: str, values: Iterable[object], /) -> Any: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchFilter:
    """Which memories a search may return. By default, all."""

    audience: Audience = EVERYONE
    types: tuple[str, ...] | None = None
    states: tuple[str, ...] | None = None
    isolating_tags: frozenset[str] | None = None
    chunks: bool = True
    moment: int = -(2**63)
    """Memories that have expired by then are left out."""
    as_of: bool = False
    """If set, so are those that were not true at `moment`."""

    def matching(self, rows: Faceted) -> Any:
        """Every condition except the times, as a mask or an expression: whichever `rows` answers with."""
        scopes = None if self.isolating_tags is None else [tuple(sorted(self.isolating_tags))]
        columns = {"owner": self.audience.owners, "type": self.types, "state": self.states, "scope": scopes}
        passing = matching(self.audience.tags, rows)
        for column, values in columns.items():
            if values is not None:
                passing &= rows.among(column, values)
        return passing if self.chunks else passing & ~rows.has_label("kind", None)


class Probe(NamedTuple):
    """What a search looks for. An index that scores every memory has no use for it."""

    vector: Vector | None
    terms: list[int]
    shortlist: Callable[["Search"], None]
    """Fetches the likeliest memories."""


class Candidates(NamedTuple):
    rows: Scorable
    allowed: Mask
    """The rows that pass the filter."""
    has_type: Callable[[str], bool]
    """Whether any memory of this type passes the filter, be it among the rows or not."""
    read: Callable[[Iterable[int]], dict[int, Memory]]
    """Reads whole memories by key. Unlike the rest, it is for use after the search's block has ended."""


@dataclass(frozen=True, slots=True)
class Census:
    """Counts of a bank's facts, without its observations."""

    states: dict[str, int]
    topic_by_stage: dict[str, dict[str, int]]
    """Of those in recall, also under topics that the bank no longer lists. The fullest comes first."""
    added: list[tuple[int, int]]
    """For each period: how many were first said in it, and how many of those are in recall."""


class Index(Protocol):
    """A bank's memories, at least as new as the transaction that it was opened in."""

    def search(self, wanted: SearchFilter, probe: Probe) -> AbstractContextManager[Candidates]:
        """The memories to score. Other searches of the bank may wait until the block ends."""

    def tags(self, now: datetime) -> Iterable[str]:
        """The tags in use."""

    def page(self, wanted: MemoryFilter, now: datetime, paging: Paging) -> Page[Memory]:
        """List memories, the latest first. The filter must have a window on `true_from`."""

    def census(self, edges: list[datetime], now: datetime) -> Census:
        """Count facts by state, by topic and stage, and by the periods between `edges`."""


def in_periods(edges: list[datetime], every: ArrayLike, valid: ArrayLike) -> list[tuple[int, int]]:
    bounds = list(map(microseconds, edges))
    return list(zip(*(np.histogram(times, bounds)[0].tolist() for times in (every, valid)), strict=True))
