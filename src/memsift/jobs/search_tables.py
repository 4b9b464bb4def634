"""The chore that gives large banks on PostgreSQL their search tables, and keeps those up to date."""

import logging

from memsift.domain.bank import Bank
from memsift.models.registry import Models
from memsift.store.large.entries import SearchTable, basis_of
from memsift.store.store import Store

log = logging.getLogger(__name__)


class SearchTableKeeper:
    def __init__(self, store: Store, models: Models, least: int) -> None:
        self._store, self._models, self._least = store, models, least
        self._seen: dict[int, tuple[object, ...]] = {}
        """The state of each bank when it was last checked."""

    def __call__(self) -> None:
        loaded = self._models.encoder.get(wait=0)
        encoder = loaded.name if loaded else None
        with self._store.read() as tx:
            banks = {bank.key: bank for bank in tx.banks.page().items}
            search_tables = {table.bank: table for table in tx.search_tables.all()}
        for key in search_tables.keys() - banks.keys():
            with self._store.search_tables() as writing:
                writing.drop(search_tables[key])
        for key, bank in banks.items():
            table = search_tables.get(key)
            if self._seen.get(key) != (standing := (bank.generation, bank.revision, bank.updated_at, encoder, table)):
                self._update(bank, table, encoder)
                self._seen[key] = standing

    def _update(self, bank: Bank, table: SearchTable | None, encoder: str | None) -> None:
        if table and (table.basis != basis_of(bank) or encoder not in (None, table.encoder)):
            with self._store.search_tables() as writing:
                writing.drop(table)
            table = None
        with self._store.search_tables() as writing:
            if table and table.revision < bank.revision:
                writing.catch_up(table, bank)
            elif not table and encoder and writing.is_large(bank, self._least) and writing.build(bank, encoder):
                log.info("Bank %r is now searched by PostgreSQL's indexes", bank.id)
