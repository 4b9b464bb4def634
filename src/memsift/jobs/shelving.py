"""The chore that gives large banks on PostgreSQL their search tables, and keeps those up to date."""

import logging

from memsift.domain.bank import Bank
from memsift.inference.models import Models
from memsift.store.large.entries import Shelf, basis_of
from memsift.store.store import Store

log = logging.getLogger(__name__)


class Shelving:
    def __init__(self, store: Store, models: Models, least: int) -> None:
        self._store, self._models, self._least = store, models, least
        self._seen: dict[int, tuple[object, ...]] = {}
        """How each bank stood when it was last looked at."""

    def __call__(self) -> None:
        loaded = self._models.encoder.get(wait=0)
        encoder = loaded.name if loaded else None
        with self._store.read() as tx:
            banks = {bank.key: bank for bank in tx.banks.page().items}
            shelves = {shelf.bank: shelf for shelf in tx.shelves.all()}
        for key in shelves.keys() - banks.keys():
            with self._store.shelves() as writing:
                writing.drop(shelves[key])
        for key, bank in banks.items():
            shelf = shelves.get(key)
            if self._seen.get(key) != (standing := (bank.generation, bank.revision, bank.updated_at, encoder, shelf)):
                self._update(bank, shelf, encoder)
                self._seen[key] = standing

    def _update(self, bank: Bank, shelf: Shelf | None, encoder: str | None) -> None:
        if shelf and (shelf.basis != basis_of(bank) or encoder not in (None, shelf.encoder)):
            with self._store.shelves() as writing:
                writing.drop(shelf)
            shelf = None
        with self._store.shelves() as writing:
            if shelf and shelf.revision < bank.revision:
                writing.catch_up(shelf, bank)
            elif not shelf and encoder and writing.is_large(bank, self._least) and writing.build(bank, encoder):
                log.info("Bank %r is now searched by PostgreSQL's indexes", bank.id)
