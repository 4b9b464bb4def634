"""What was retained, with what the extractor kept and left out of it."""

from collections import defaultdict

from starlette.responses import Response

from memsift.console.routing import BANK, action, page
from memsift.console.visit import PAGE_SIZE, Sheet, Visit
from memsift.curate.promote import promote
from memsift.domain.bank import EVERYONE
from memsift.domain.selection import Paging
from memsift.recall.query import Query, read_for
from memsift.recall.sources import search_sources

OPENING = 240


@page(f"{BANK}/documents")
def browse_documents(visit: Visit) -> Response:
    words = visit.text("q")
    with visit.reading() as (tx, bank):
        keys = [] if words else tx.browsing.documents(bank.key, visit.paging)
        found = tx.documents.by_key(keys)
        values = {"openings": tx.browsing.openings(keys, OPENING), "tallies": tx.browsing.tallies(keys)}
    reading = read_for(visit.services, Query(text=words), bank) if words else None
    matches = search_sources(visit.services, bank, reading, EVERYONE, limit=PAGE_SIZE) if reading else []
    return visit.show("documents", sheet=visit.sheet([found[key] for key in keys]), matches=matches, **values)


@page(f"{BANK}/document")
def show_document(visit: Visit) -> Response:
    """Its id is a parameter, as it may hold anything. `at` opens the page that has that passage."""
    number = visit.number("at") // PAGE_SIZE if "page" not in visit.fields else max(visit.number("page") - 1, 0)
    with visit.reading() as (tx, bank):
        document = tx.documents.named(bank.key, visit.fields.get("id", ""))
        passages = tx.passages.page(document.key, paging=Paging(PAGE_SIZE, number * PAGE_SIZE))
        links = tx.evidence.in_passages(passage.key for passage in passages.items)
        memories = tx.memories.by_key(link.memory for link in links)
        total, left_out = tx.browsing.tallies([document.key]).get(document.key, (0, 0))
    kept = defaultdict(list)
    for link in links:
        kept[link.passage].append((link, memories[link.memory]))
    sheet = Sheet(passages.items, number + 1, (number + 1) * PAGE_SIZE < passages.total)
    return visit.show("document", document=document, sheet=sheet, kept=dict(kept), total=total, left_out=left_out)


@action(f"{BANK}/promote", "write")
def promote_passage(visit: Visit) -> Response:
    document, words = visit.fields.get("document", ""), visit.text("text") or None
    done = promote(visit.services, visit.bank_id, document, visit.number("position"), words, visit.actor)
    return visit.go(visit.url(f"/memories/{done.memory.id}"), done.action)
