"""The index in memory: a bank's memories as arrays, so that one pass scores them all. It is rebuilt from the store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, get_args

import numpy as np

from memsift.domain.bank import EVERYONE, Bank
from memsift.domain.memory import FACT_TYPES, STATES, Memory, Stage
from memsift.domain.selection import MemoryFilter, Page, Paging
from memsift.domain.tags import LABELS
from memsift.models.registry import Vector
from memsift.models.transformer import Floats
from memsift.store.column_index import ColumnIndex, roomy
from memsift.store.index import Candidates, Census, Index, Probe, SearchFilter, in_periods
from memsift.store.memories import FLOAT
from memsift.store.scorable import NEVER, Mask
from memsift.store.store import Transaction
from memsift.store.tables import microseconds
from memsift.store.terms import TERM, Field, Terms, hashed, in_field
from memsift.text.normalize import has_han
from memsift.text.words import search_terms

_TIMES = ("said_at", "true_from", "true_until", "expires_at", "occurred_start", "occurred_end")
_NAMES = ("type", "state", "origin", "owner", "encoder", *LABELS)

MOST_KEPT, LONGEST_KEPT = 5000, 2000
"""How many recalled memories are kept whole, so as not to be read again, and the most characters in one."""


class BankIndex(ColumnIndex):
    column_types = dict.fromkeys(_TIMES, np.int64) | dict.fromkeys((*_NAMES, "scope", "tag_count"), np.int32)

    def _reset(self, basis: tuple[object, ...]) -> None:
        super()._reset(basis)
        self._revision = 0
        self.loaded: str | None = None
        """The id of its bank, once it has been read."""
        self._vectors: dict[str, Floats] = {}
        self._codes: dict[object, int] = {}
        self._row_of: dict[int, int] = {}
        self._tagged: dict[str, list[int]] = defaultdict(list)
        self._entities: list[bytes] = []
        self.kept: dict[int, Memory] = {}

    def among(self, column: str, values: Iterable[object]) -> Mask:
        wanted = np.zeros(len(self._codes), np.bool_)
        wanted[[self._codes[value] for value in values if value in self._codes]] = True
        return np.take(wanted, self[column])

    def distinct(self, column: str, rows: Mask) -> list[Any]:
        """The values that these rows have in a column of names."""
        values = list(self._codes)
        return [values[code] for code in np.flatnonzero(np.bincount(self[column][rows]))]

    @property
    def weight(self) -> int:
        return self.size + len(self.kept)

    def has_tag(self, tag: str) -> Mask:
        tagged = np.zeros(self.size, np.bool_)
        tagged[self._tagged.get(tag, [])] = True
        return tagged

    def has_tag_count(self, count: int) -> Mask:
        return np.asarray(self["tag_count"] == count)

    def has_label(self, label: str, value: str | None) -> Mask:
        return self.among(label, [value])

    @property
    def tags(self) -> list[str]:
        return list(self._tagged)

    def cosines(self, vector: Vector | None) -> tuple[Floats, Mask]:
        if vector is None or vector.encoder not in self._vectors:
            return np.zeros(self.size, np.float32), ~self.everything()
        return self._vectors[vector.encoder][: self.size] @ vector.values, self.among("encoder", [vector.encoder])

    def entities(self, row: int) -> Terms:
        return np.frombuffer(self._entities[row], TERM)

    def memories(self, tx: Transaction, bank: Bank, keys: Iterable[int]) -> dict[int, Memory]:
        """Read whole memories, through a cache. It takes the lock, so call it after `Indexes.open` has ended."""
        kept = {key: self.kept.get(key) for key in keys}
        missing = [key for key, memory in kept.items() if memory is None]
        read = tx.memories.by_key(missing) if missing else {}
        with self.lock:
            # An older transaction may have read what has changed since.
            if read and (bank.generation, bank.revision) == (self._basis[0], self._revision):
                if len(self.kept) > MOST_KEPT:
                    self.kept = dict(islice(self.kept.items(), MOST_KEPT // 4, None))
                self.kept.update((key, memory) for key, memory in read.items() if _length(memory) <= LONGEST_KEPT)
        return {key: memory for key, memory in kept.items() if memory} | read

    def catch_up(self, tx: Transaction, bank: Bank) -> None:
        basis = (bank.generation, tuple(bank.config.isolating_tag_prefixes))
        if basis != self._basis or self.size > 2 * len(self._row_of) + 1000:
            self._reset(basis)
        if bank.revision <= self._revision:
            return
        if self.size and bank.removed_at_revision > self._revision:
            self._drop(self._row_of.keys() - set(tx.memories.keys(bank.key)))
        columns = ("key", "tags", "terms", "vector", *_TIMES, *_NAMES)
        for rows in tx.memories.written_since(bank.key, self._revision, columns):
            self._append(rows, bank)
        self._revision, self.loaded = bank.revision, bank.id

    def _drop(self, keys: Iterable[int]) -> None:
        for key in self._row_of.keys() & keys:
            self["live"][self._row_of.pop(key)] = False
            self.kept.pop(key, None)

    def _append(self, rows: Sequence[Any], bank: Bank) -> None:
        self._drop([row.key for row in rows])
        terms = [np.frombuffer(row.terms, TERM) for row in rows]
        values: dict[str, Any] = {
            "key": [row.key for row in rows],
            "is_chunk": [row.kind is None for row in rows],
            "is_valid": [row.state == "valid" for row in rows],
            "tag_count": [len(row.tags) for row in rows],
            "scope": [self._code(tuple(sorted(bank.isolating(row.tags)))) for row in rows],
            **{name: [NEVER if (time := getattr(row, name)) is None else time for row in rows] for name in _TIMES},
            **{name: [self._code(getattr(row, name)) for row in rows] for name in _NAMES},
        }
        first = int(self._extend(values, terms)[0])
        for row in rows:
            if row.encoder and row.encoder not in self._vectors:
                self._vectors[row.encoder] = np.zeros((0, len(row.vector) // FLOAT.itemsize), np.float32)
        self._vectors = {encoder: roomy(matrix, self.size) for encoder, matrix in self._vectors.items()}
        for number, row in enumerate(rows, first):
            self._row_of[row.key] = number
            for tag in row.tags:
                self._tagged[tag].append(number)
            if row.encoder:
                self._vectors[row.encoder][number] = np.frombuffer(row.vector, FLOAT)
        self._entities += [held[in_field(held, Field.ENTITY)].tobytes() for held in terms]

    def _code(self, value: object) -> int:
        return self._codes.setdefault(value, len(self._codes))


@dataclass(frozen=True, slots=True)
class MemoryIndex(Index):
    """One transaction's use of a `BankIndex`. Slow queries run outside the lock, so no recall waits for them."""

    tx: Transaction
    bank: Bank
    locked: Callable[[Transaction, Bank], AbstractContextManager[BankIndex]]

    @contextmanager
    def search(self, wanted: SearchFilter, probe: Probe) -> Iterator[Candidates]:
        with self.locked(self.tx, self.bank) as index:
            allowed = index["live"] & wanted.matching(index) & (index["expires_at"] > wanted.moment)
            if wanted.as_of:
                allowed &= (index["true_from"] <= wanted.moment) & (index["true_until"] > wanted.moment)
            read = partial(index.memories, self.tx, self.bank)
            yield Candidates(index, allowed, lambda name: bool((allowed & index.among("type", [name])).any()), read)

    def tags(self, now: datetime) -> list[str]:
        with self.locked(self.tx, self.bank) as index:
            return index.tags

    def page(self, wanted: MemoryFilter, now: datetime, paging: Paging) -> Page[Memory]:
        tx, bank, terms = self.tx, self.bank, _terms(wanted.words or "") if wanted.by_stem else []
        # SQL answers the conditions for which the index has no column.
        rest = replace(wanted, audience=EVERYONE, states=STATES, types=None, window=None, by_stem=False)
        rest = replace(rest, words=None if terms else wanted.words or None)
        found_by_sql = None if rest == MemoryFilter(states=STATES) else tx.memories.count_by("key", bank.key, rest, now)
        with self.locked(tx, bank) as index:
            chosen = _matching(index, wanted, now)
            if found_by_sql is not None:
                chosen &= np.isin(index["key"], list(found_by_sql))
            for term in terms:
                chosen = _holding(index, term, chosen)
            rows = index.by_time[chosen[index.by_time]][::-1]
            keys = index["key"][rows[paging.offset :][: paging.limit]].tolist()
        found = tx.memories.by_key(keys)
        return Page([found[key] for key in keys if key in found], len(rows))

    def census(self, edges: list[datetime], now: datetime) -> Census:
        with self.locked(self.tx, self.bank) as index:
            facts = index["live"] & index.among("type", FACT_TYPES)
            states = {state: facts & _in_state(index, state, now) for state in STATES}
            stages = {stage: states["valid"] & index.among("stage", [stage]) for stage in get_args(Stage)}
            topics = {name: index.among("topic", [name]) for name in index.distinct("topic", states["valid"]) if name}
            added = in_periods(edges, index["true_from"][facts], index["true_from"][states["valid"]])
        table = {topic: {stage: _count(rows & stages[stage]) for stage in stages} for topic, rows in topics.items()}
        return Census({state: _count(rows) for state, rows in states.items()}, table, added)


def _terms(words: str) -> list[str]:
    """No terms where the index would miss matches: for a lone Chinese character, or for stop words alone."""
    terms = search_terms(words)
    pairs = [term for term in terms if not has_han(term) or len(term) == 2]
    lone = [term for term in terms if has_han(term) and not any(term in pair or pair in term for pair in pairs)]
    return [] if lone else pairs


def _holding(index: BankIndex, term: str, allowed: Mask) -> Mask:
    holding = ~index.everything()
    for hashed_term in (*hashed(Field.TEXT, [term]), *hashed(Field.CONTEXT, [term])):
        holding[index.holding(hashed_term, allowed)] = True
    return holding


def _matching(index: BankIndex, wanted: MemoryFilter, now: datetime) -> Mask:
    chosen: Mask = index["live"] & SearchFilter(audience=wanted.audience, types=wanted.types).matching(index)
    chosen &= np.any([_in_state(index, state, now) for state in wanted.states], axis=0)
    if wanted.window and wanted.window.start:
        chosen &= index["true_from"] >= microseconds(wanted.window.start)
    if wanted.window and wanted.window.end:
        chosen &= index["true_from"] < microseconds(wanted.window.end)
    return chosen


def _in_state(index: BankIndex, state: str, now: datetime) -> Mask:
    if state not in ("valid", "expired"):
        return index.among("state", [state])
    is_over = index["expires_at"] <= microseconds(now)
    return np.asarray(index["is_valid"] & (is_over if state == "expired" else ~is_over))


def _count(rows: Mask) -> int:
    return int(np.count_nonzero(rows))


def _length(memory: Memory) -> int:
    return sum(map(len, (memory.text, memory.context, *memory.metadata.values(), *memory.tags)))
