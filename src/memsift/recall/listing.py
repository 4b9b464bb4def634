"""Listing and counting a bank's memories."""

from dataclasses import dataclass, replace
from datetime import datetime

from memsift.domain.bank import EVERYONE, Bank
from memsift.domain.selection import MemoryFilter, Page, Paging
from memsift.domain.tags import TagFilter
from memsift.recall.memories import MemoryDetails, with_details
from memsift.services import Services
from memsift.store.index import Census
from memsift.store.index import Wanted as Wanted
from memsift.store.indexes import MOST_ROWS
from memsift.store.store import Transaction


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection(MemoryFilter):
    """A filter that is always run in SQL, with conditions that must first be looked up in the bank."""

    tags: TagFilter | None = None
    owner: str | None = None
    entity_id: str | None = None
    passage: tuple[str, int] | None = None
    """A document's id and a position in it."""


def list_memories(services: Services, bank_id: str, wanted: Wanted | Selection, paging: Paging) -> Page[MemoryDetails]:
    """One page of the matching memories, the latest first."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        if isinstance(wanted, Selection):
            resolved = _resolved(tx, bank, wanted)
            page, audience = tx.memories.page(bank.key, resolved, services.clock(), paging), resolved.audience
        else:
            page, audience = services.indexes.of(tx, bank, MOST_ROWS).page(wanted, services.clock(), paging), EVERYONE
        return Page(with_details(tx, bank, page.items, audience), page.total)


def resolve(services: Services, bank_id: str, selection: Selection) -> MemoryFilter:
    """The plain filter that selects the same memories."""
    with services.store.read() as tx:
        return _resolved(tx, tx.banks.named(bank_id), selection)


def _resolved(tx: Transaction, bank: Bank, selection: Selection) -> MemoryFilter:
    keys = selection.keys
    if keys is None and selection.entity_id:
        keys = tx.memories.naming(bank.key, selection.entity_id)
    if keys is None and selection.passage:
        document_id, position = selection.passage
        document = tx.documents.find(bank.key, document_id)
        passages = tx.passages.between(document.key, position, position) if document else []
        keys = tuple(link.memory for link in tx.evidence.in_passages(passage.key for passage in passages))
    return replace(selection, audience=bank.audience(selection.tags, selection.owner), keys=keys)


def take_census(services: Services, tx: Transaction, bank: Bank, edges: list[datetime]) -> Census:
    """`edges` are the bounds of the periods."""
    census = services.indexes.of(tx, bank, MOST_ROWS).census(edges, services.clock())
    fullest = sorted(census.topic_by_stage.items(), key=lambda row: (-sum(row[1].values()), row[0]))
    return replace(census, topic_by_stage={topic: row for topic, row in fullest if any(row.values())})
