"""The index of a large bank. It searches the bank's search table, and lists and counts in plain SQL."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import get_args

from memsift.domain.bank import Audience, Bank
from memsift.domain.memory import FACT_TYPES, STATES, Memory, Stage
from memsift.domain.selection import MemoryFilter, Page, Paging, Window
from memsift.domain.tags import tag_filter
from memsift.store.index import Candidates, Census, Index, Probe, SearchFilter, in_periods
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

    def page(self, wanted: MemoryFilter, now: datetime, paging: Paging) -> Page[Memory]:
        return self._tx.memories.page(self._bank, wanted, now, paging)

    def census(self, edges: list[datetime], now: datetime) -> Census:
        memories, bank, facts = self._tx.memories, self._bank, MemoryFilter(types=FACT_TYPES, states=STATES)
        states = dict.fromkeys(STATES, 0) | memories.count_by("state", bank, facts, now)
        staged = {stage: Audience(tag_filter([f"stage:{stage}"], "all_strict")) for stage in get_args(Stage)}
        stages = {
            stage: memories.count_by("topic", bank, MemoryFilter(audience=audience, types=FACT_TYPES), now)
            for stage, audience in staged.items()
        }
        topics = {topic for row in stages.values() for topic in row if topic}
        table = {topic: {stage: row.get(topic, 0) for stage, row in stages.items()} for topic in topics}
        charted = replace(facts, window=Window("true_from", edges[0], edges[-1]))
        times = (memories.times("true_from", bank, f, now) for f in (charted, replace(charted, states=("valid",))))
        return Census(states, table, in_periods(edges, *([microseconds(time) for time, _ in each] for each in times)))
