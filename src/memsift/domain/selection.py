"""Paging and filters for listings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from memsift.domain.bank import EVERYONE, Audience

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Paging:
    limit: int | None = None
    offset: int = 0

    def of(self, items: Sequence[Item]) -> "Page[Item]":
        return Page(list(items[self.offset :][: self.limit]), len(items))


ALL = Paging()


@dataclass(frozen=True, slots=True)
class Page(Generic[Item]):
    items: list[Item]
    total: int


@dataclass(frozen=True, slots=True)
class Window:
    """A time range from `start` up to but not including `end`, on the column that `field` names."""

    field: str
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class MemoryFilter:
    audience: Audience = EVERYONE
    states: tuple[str, ...] = ("valid",)
    types: tuple[str, ...] | None = None
    words: str | None = None
    """Text that the memory or its context contains."""
    by_stem: bool = False
    """Match `words` as whole words, by stem, if the bank's index is in memory. That avoids reading all its text."""
    document_id: str | None = None
    passage: tuple[str, int] | None = None
    """A document's id and a position in it."""
    entity_id: str | None = None
    never_recalled: bool = False
    keys: tuple[int, ...] | None = None
    window: Window | None = None
    """Its field also orders a list, the latest first. With no window, that is `said_at`."""
