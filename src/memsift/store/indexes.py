"""Opening a bank's index, and keeping those of the banks that were used last in memory."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar, cast

from memsift.domain.bank import Bank
from memsift.domain.memory import entity_id
from memsift.store.entities import EntityIndexes
from memsift.store.index import Index
from memsift.store.large.index import LargeIndex
from memsift.store.memory_index import BankIndex, MemoryIndex
from memsift.store.source_index import SourceIndex
from memsift.store.store import Transaction

MOST_INDEXES, MOST_ROWS = 64, 200_000

Loaded = TypeVar("Loaded", BankIndex, SourceIndex)


class Indexes:
    def __init__(self) -> None:
        self._indexes: OrderedDict[tuple[int, type], BankIndex | SourceIndex] = OrderedDict()
        self._lock = threading.Lock()
        self.entities = EntityIndexes()

    def of(self, tx: Transaction, bank: Bank, large_from: int) -> Index:
        """The bank's index: PostgreSQL's if it has a search table of at least `large_from` memories, else in memory."""
        table = tx.search_tables.usable(bank, large_from)
        return LargeIndex(tx, bank, table) if table else MemoryIndex(tx, bank, self.open)

    def open(self, tx: Transaction, bank: Bank) -> AbstractContextManager[BankIndex]:
        """Load the bank's memories, at least as new as the transaction, and lock them for this thread."""
        return self._open(bank, BankIndex, lambda index: index.catch_up(tx, bank))

    def sources(self, tx: Transaction, bank: Bank, encoder: str | None) -> AbstractContextManager[SourceIndex]:
        """Like `open`, for the bank's passages."""
        return self._open(bank, SourceIndex, lambda index: index.catch_up(tx, bank, encoder))

    def has_loaded(self, bank_id: str) -> bool:
        with self._lock:
            return any(isinstance(index, BankIndex) and index.loaded == bank_id for index in self._indexes.values())

    def forget(self, bank: int | None = None) -> None:
        self.entities.forget(bank)
        entity_id.cache_clear()
        with self._lock:
            for name in [name for name in self._indexes if bank in (None, name[0])]:
                del self._indexes[name]

    @contextmanager
    def _open(self, bank: Bank, kind: type[Loaded], catch_up: Callable[[Loaded], None]) -> Iterator[Loaded]:
        name = (bank.key, kind)
        with self._lock:
            index = cast(Loaded, self._indexes.get(name) or self._indexes.setdefault(name, kind()))
            self._indexes.move_to_end(name)
            while self._is_full():
                self._indexes.popitem(last=False)
        with index.lock:
            try:
                catch_up(index)
            except BaseException:
                self.forget(bank.key)
                raise
            yield index

    def _is_full(self) -> bool:
        """There is always room for the two largest banks and some small ones, so that none reloads the others."""
        rows: Counter[int] = Counter()
        for (bank, _), index in self._indexes.items():
            rows[bank] += index.weight
        largest = sum(count for _, count in rows.most_common(2))
        return len(self._indexes) > MOST_INDEXES or rows.total() > max(MOST_ROWS, largest + MOST_ROWS // 4)
