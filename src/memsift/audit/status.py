"""Figures of the store as a whole."""

from memsift.audit.rereading import is_outdated
from memsift.services import Services
from memsift.store.whole_store import Totals


def get_totals(services: Services) -> Totals:
    with services.store.read() as tx:
        return tx.whole_store.totals()


def count_missing_vectors(services: Services, encoder: str) -> int:
    with services.store.read() as tx:
        of_passages = tx.passage_entries.count_without_vectors(encoder)
        return of_passages + tx.memories.count_without_vector(encoder) + tx.rulings.count_without_vector(encoder)


def outdated_banks(services: Services) -> list[str]:
    """The ids of the banks in which an earlier extractor made memories."""
    with services.store.read() as tx:
        return [bank.id for bank in tx.banks.page().items if is_outdated(tx, bank)]
