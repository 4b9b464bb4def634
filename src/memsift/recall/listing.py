"""Listing and counting a bank's memories."""

from dataclasses import replace
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.memory import Memory
from memsift.domain.selection import Page, Paging
from memsift.services import Services
from memsift.store.index import Census
from memsift.store.index import Wanted as Wanted
from memsift.store.indexes import MOST_ROWS
from memsift.store.store import Transaction


def list_memories(services: Services, tx: Transaction, bank: Bank, wanted: Wanted, paging: Paging) -> Page[Memory]:
    """The latest said first."""
    return services.indexes.of(tx, bank, MOST_ROWS).page(wanted, services.clock(), paging)


def take_census(services: Services, tx: Transaction, bank: Bank, edges: list[datetime]) -> Census:
    """`edges` are the bounds of the periods."""
    census = services.indexes.of(tx, bank, MOST_ROWS).census(edges, services.clock())
    fullest = sorted(census.topic_by_stage.items(), key=lambda row: (-sum(row[1].values()), row[0]))
    return replace(census, topic_by_stage={topic: row for topic, row in fullest if any(row.values())})
