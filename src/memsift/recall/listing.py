"""Listing and counting a bank's memories."""

from dataclasses import replace
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.projects import IN_PROJECT, PREFIX
from memsift.domain.selection import MemoryFilter, Page, Paging
from memsift.recall.memories import MemoryDetails, with_details
from memsift.services import Services
from memsift.store.index import Census
from memsift.store.indexes import MOST_ROWS
from memsift.store.store import Transaction


def list_memories(services: Services, bank_id: str, wanted: MemoryFilter, paging: Paging) -> Page[MemoryDetails]:
    """One page of the matching memories, the latest first."""
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        if wanted.window and wanted.window.field == "true_from":  # The only order that the index keeps.
            page = services.indexes.of(tx, bank, MOST_ROWS).page(wanted, now, paging)
        else:
            page = tx.memories.page(bank.key, wanted, now, paging)
        return Page(with_details(tx, bank, page.items, wanted.audience), page.total)


def list_projects(services: Services, bank_id: str) -> list[str]:
    with services.store.read() as tx:
        tags = list(services.indexes.of(tx, tx.banks.named(bank_id), MOST_ROWS).tags(services.clock()))
    return sorted(tag.removeprefix(PREFIX) for tag in tags if tag.startswith(PREFIX)) if IN_PROJECT in tags else []


def take_census(services: Services, tx: Transaction, bank: Bank, edges: list[datetime]) -> Census:
    """`edges` are the bounds of the periods."""
    census = services.indexes.of(tx, bank, MOST_ROWS).census(edges, services.clock())
    fullest = sorted(census.topic_by_stage.items(), key=lambda row: (-sum(row[1].values()), row[0]))
    return replace(census, topic_by_stage={topic: row for topic, row in fullest if any(row.values())})
