"""Which memories name which entities, as arrays: counting, ranking and pairing them takes no query."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsift.domain.entity import Entity, Graph, Link
from memsift.domain.errors import NotFoundError
from memsift.domain.memory import entity_id
from memsift.domain.selection import Page, Paging
from memsift.store.tables import EPOCH
from memsift.text.normalize import fold

MENTION = np.dtype([("memory", np.int64), ("entity", np.int64), ("said_at", np.int64), ("expires_at", np.int64)])
_FARTHEST_PAIR = 32
"""Pairs grow with the square of a memory's names, so those further apart than this in its list are not linked."""
Numbers = NDArray[np.int64]


class Names:
    """Numbers the entities of a bank. Spellings that differ in case are one entity, shown as it was last written."""

    def __init__(self) -> None:
        self.shown: list[str] = []
        self.folded: list[str] = []
        self.by_id: dict[str, int] = {}
        self._by_spelling: dict[str, int] = {}

    def number(self, name: str) -> int:
        if (number := self._by_spelling.get(name)) is None:
            number = self._by_spelling[name] = self.by_id.setdefault(entity_id(name), len(self.shown))
        if number == len(self.shown):
            self.shown.append(name)
            self.folded.append(fold(name))
        self.shown[number] = name
        return number


class Mentions:
    """A snapshot. The rows of one memory lie side by side."""

    def __init__(self, rows: NDArray[Any], names: Names) -> None:
        self._rows, self._names = rows, names
        self._memory, self._entity, self._said_at = (rows[name].copy() for name in ("memory", "entity", "said_at"))
        self._counts = np.bincount(self._entity, minlength=len(names.shown))

    def within(self, memories: list[int]) -> "Mentions":
        return Mentions(self._rows[np.isin(self._memory, memories)], self._names)

    def page(self, paging: Paging, words: str | None = None) -> Page[Entity]:
        """The most mentioned first, and of those the one seen last."""
        ranked = self._ranked
        if wanted := fold(words or ""):
            ranked = ranked[np.array([wanted in name for name in self._names.folded], np.bool_)[ranked]]
        return Page([self._described(number) for number in ranked[paging.offset :][: paging.limit]], len(ranked))

    def named(self, entity: str) -> Entity:
        return self._described(self._number(entity))

    def memories(self, entity: str, paging: Paging) -> Page[int]:
        """The keys of those that name it, newest first."""
        naming = np.flatnonzero(self._entity == self._number(entity))
        newest = naming[np.argsort(self._said_at[naming], kind="stable")[::-1]]
        return Page(self._memory[newest[paging.offset :][: paging.limit]].tolist(), len(naming))

    def graph(self, most_links: int, least_weight: int = 1) -> Graph:
        links = [link for link in self._links(np.arange(len(self._rows)), most_links) if link.weight >= least_weight]
        ends = dict.fromkeys(end for link in links for end in (link.source, link.target))
        return Graph([self.named(end) for end in ends], links)

    def around(self, entity: str, most: int = 12) -> Graph:
        """The entity, those most often named with it, and their links in the memories that name it."""
        centre = self._number(entity)
        rows = np.flatnonzero(np.isin(self._memory, self._memory[self._entity == centre], kind="table"))
        numbers, shared = np.unique(self._entity[rows], return_counts=True)
        nearest = numbers[np.lexsort((-shared, numbers != centre))][: most + 1]
        links = self._links(rows[np.isin(self._entity[rows], nearest)], None)
        return Graph([self._described(number) for number in nearest], links)

    @cached_property
    def _seen(self) -> tuple[Numbers, Numbers]:
        first, last = (np.full(len(self._counts), end) for end in (np.iinfo(np.int64).max, np.iinfo(np.int64).min))
        np.minimum.at(first, self._entity, self._said_at)
        np.maximum.at(last, self._entity, self._said_at)
        return first, last

    @cached_property
    def _ranked(self) -> Numbers:
        present = np.flatnonzero(self._counts)
        return present[np.lexsort((-self._seen[1][present], -self._counts[present]))]

    def _number(self, entity: str) -> int:
        number = self._names.by_id.get(entity, len(self._counts))
        if number >= len(self._counts) or not self._counts[number]:
            raise NotFoundError("Entity", entity)
        return number

    def _described(self, number: int) -> Entity:
        name, (first, last) = self._names.shown[number], self._seen
        return Entity(entity_id(name), name, int(self._counts[number]), _time(first[number]), _time(last[number]))

    def _links(self, rows: Numbers, most: int | None) -> list[Link]:
        """The strongest first."""
        memory, entity, size = self._memory[rows], self._entity[rows], len(self._counts)
        pairs, times = [], []
        for apart in range(1, _FARTHEST_PAIR + 1):
            at = np.flatnonzero(memory[:-apart] == memory[apart:])
            pairs.append(np.minimum(entity[at], entity[at + apart]) * size + np.maximum(entity[at], entity[at + apart]))
            times.append(self._said_at[rows[at]])
            if not len(at):
                break
        distinct, which, weights = np.unique(np.concatenate(pairs), return_inverse=True, return_counts=True)
        last = np.full(len(distinct), np.iinfo(np.int64).min)
        np.maximum.at(last, which, np.concatenate(times))
        links = []
        for at in np.lexsort((-last, -weights))[:most]:
            source, target = (entity_id(self._names.shown[number]) for number in divmod(distinct[at], size))
            links.append(Link(source, target, int(weights[at]), _time(last[at])))
        return links


def _time(microseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(microseconds))
