"""Searching a bank's sources on request, with the turns around each match and the notes on them."""

from dataclasses import dataclass, replace

from memsift.domain.selection import ALL, Page, Paging
from memsift.domain.source import Passage
from memsift.domain.tags import TagFilter
from memsift.recall.marking import marked, notes_on
from memsift.recall.query import Query, read_for
from memsift.recall.sources import PassageMatch, around, search_sources
from memsift.services import Services


@dataclass(frozen=True, slots=True)
class SearchResults:
    """Each mapping is by the passage's key."""

    matches: Page[PassageMatch]
    excerpts: dict[int, str]
    neighbours: dict[int, tuple[list[Passage], list[Passage]]]
    """The turns before and after each match."""
    notes: dict[int, dict[str, str]]


def search(
    services: Services,
    bank_id: str,
    text: str,
    limit: int,
    *,
    paging: Paging = ALL,
    reach: int = 0,
    tags: TagFilter | None = None,
    owner: str | None = None,
    document_id: str | None = None,
) -> SearchResults:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        document = tx.documents.named(bank.key, document_id).key if document_id else None
    audience, reading = bank.audience(tags, owner), read_for(services, Query(text=text), bank)
    page = paging.of(search_sources(services, bank, reading, audience, limit=limit, document=document))
    matched = [match.passage for match in page.items]
    with services.store.read() as tx:
        neighbours = {each.key: around(tx, each, reach, audience) if reach else ([], []) for each in matched}
        passages = {each.key: each for before, after in neighbours.values() for each in (*before, *after)}
        passages |= {each.key: each for each in matched}
        notes = dict(zip(passages, notes_on(tx, bank, list(passages.values())), strict=True))
        excerpts = marked(tx, bank, (replace(match.passage, text=match.excerpt) for match in page.items))
    return SearchResults(page, excerpts, neighbours, notes)
