"""The index of a large bank. It searches the bank's search table, and lists and counts in plain SQL."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import get_args

from memsift.domain.bank import Audience, Bank
from memsift.domain.memory import FACT_TYPES, STATES, Memory, Stage
from memsift.domain.selection import MemoryFilter, Page, Paging, Window
from memsift.domain.tags import LABELS, tag_filter
from memsift.store.index import Candidates, Census, Index, Probe, SearchFilter, Wanted, in_periods
from memsift.store.large.entries import SearchTable
from memsift.store.large.search import Search
from memsift.store.store import Transaction
from memsift.store.tables import microseconds


class LargeIndex(Index):
    def __init__(self, tx: Transaction, bank: Bank, table: SearchTable) -> None:
        self._tx, self._bank, self._table = tx, bank.key, table
        self._backlog = tx.search_tables.prepare(table, bank)

    @contextmanager
    def search(self, wanted: SearchFilter, probe: Probe) -> Iterator[Candidates]:
        search = Search(self._tx.search_tables, self._table, self._backlog, wanted, probe)
        probe.shortlist(search)
        excerpt = search.excerpt()
        yield Candidates(excerpt, excerpt.everything(), search.has_type, self._tx.memories.by_key)

    def tags(self, now: datetime) -> Iterable[str]:
        return self._tx.memories.count_tags(self._bank, MemoryFilter(), now)

    def page(self, wanted: Wanted, now: datetime, paging: Paging) -> Page[Memory]:
        return self._tx.memories.page(self._bank, self._as_filter(wanted), now, paging)

    def census(self, edges: list[datetime], now: datetime) -> Census:
        memories, bank, facts = self._tx.memories, self._bank, MemoryFilter(types=FACT_TYPES, states=STATES)
        states = dict.fromkeys(STATES, 0) | memories.count_by("state", bank, facts, now)
        staged = {stage: self._as_filter(Wanted(stage=stage, state="valid")) for stage in get_args(Stage)}
        stages = {s: memories.count_by("topic", bank, replace(f, types=FACT_TYPES), now) for s, f in staged.items()}
        topics = {topic for row in stages.values() for topic in row if topic}
        table = {topic: {stage: row.get(topic, 0) for stage, row in stages.items()} for topic in topics}
        charted = replace(facts, window=Window("true_from", edges[0], edges[-1]))
        times = (memories.times("true_from", bank, f, now) for f in (charted, replace(charted, states=("valid",))))
        return Census(states, table, in_periods(edges, *([microseconds(time) for time, _ in each] for each in times)))

    def _as_filter(self, wanted: Wanted) -> MemoryFilter:
        labels = [f"{name}:{value}" for name in LABELS if (value := getattr(wanted, name))]
        return MemoryFilter(
            audience=Audience(tag_filter(filter(None, [*labels, wanted.tag]), "all_strict")),
            states=(wanted.state,) if wanted.state else STATES,
            types=(wanted.type,) if wanted.type else None,
            words=wanted.words,
            keys=tuple(self._tx.browsing.never_recalled(self._bank)) if wanted.never_recalled else None,
            window=Window("true_from", wanted.since, wanted.before),
        )
