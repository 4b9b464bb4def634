"""What was retained, with what the extractor kept and left out of it."""

from collections import defaultdict

from starlette.responses import Response

from memsift.curate.promote import promote
from memsift.domain.bank import EVERYONE
from memsift.domain.memory import new_id
from memsift.domain.selection import Paging
from memsift.recall.marking import notes_on
from memsift.recall.query import Query, read_for
from memsift.recall.sources import search_sources
from memsift.retain import intake
from memsift.retain.item import Item
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import PAGE_SIZE, Sheet, Visit

OPENING = 240
MOST_MATCHES = 500


@page(f"{BANK}/documents")
def browse_documents(visit: Visit) -> Response:
    if words := visit.text("q"):
        return _search(visit, words)
    with visit.reading() as (tx, bank):
        sheet = visit.sheet(tx.documents.page(bank.key, EVERYONE, None, None, visit.paging))
        keys = [document.key for document in sheet.items]
        openings, tallies = tx.browsing.openings(keys, OPENING), tx.browsing.tallies(keys)
        retractions = tx.browsing.retractions(keys)
    return visit.show("documents", sheet=sheet, openings=openings, tallies=tallies, retractions=retractions)


def _search(visit: Visit, words: str) -> Response:
    reading = read_for(visit.services, Query(text=words), visit.bank)
    sheet = visit.cut(search_sources(visit.services, visit.bank, reading, EVERYONE, limit=MOST_MATCHES))
    with visit.reading() as (tx, bank):
        notes = list(notes_on(tx, bank, [match.passage for match in sheet.items]))
    return visit.show("documents", sheet=sheet, notes=notes, is_cut_short=sheet.total == MOST_MATCHES)


@action(f"{BANK}/documents", "write")
def remember(visit: Visit) -> Response:
    """It leads to the document, which shows what was kept and what was left out."""
    item = Item(content=visit.required("text"), said_at=visit.now, document_id=new_id())
    intake.retain(visit.services, visit.bank_id, [item], visit.actor, wait=True)
    return visit.go(visit.url("/document", id=item.document_id))


@page(f"{BANK}/document")
def show_document(visit: Visit) -> Response:
    """Its id is a parameter, as it may hold anything. `at` opens the page that has that passage."""
    paging = visit.paging if "page" in visit.fields else Paging(PAGE_SIZE, visit.number("at") // PAGE_SIZE * PAGE_SIZE)
    with visit.reading() as (tx, bank):
        document = tx.documents.named(bank.key, visit.fields.get("id", ""))
        passages = tx.passages.page(document.key, paging=paging)
        notes = list(notes_on(tx, bank, passages.items))
        links = tx.evidence.in_passages(passage.key for passage in passages.items)
        memories = tx.memories.by_key(link.memory for link in links)
        total, left_out = tx.browsing.tallies([document.key]).get(document.key, (0, 0))
    kept = defaultdict(list)
    for link in links:
        kept[link.passage].append((link, memories[link.memory]))
    sheet = Sheet(passages.items, passages.total, paging.offset)
    return visit.show(
        "document", document=document, sheet=sheet, kept=dict(kept), notes=notes, total=total, left_out=left_out
    )


@action(f"{BANK}/reprocess", "write")
def reprocess_document(visit: Visit) -> Response:
    document = visit.fields.get("id", "")
    intake.reprocess(visit.services, visit.bank_id, document, visit.actor)
    return visit.go(visit.url("/document", id=document, said="reprocessing"))


@action(f"{BANK}/promote", "write")
def promote_passage(visit: Visit) -> Response:
    document, words = visit.fields.get("document", ""), visit.text("text") or None
    done = promote(visit.services, visit.bank_id, document, visit.number("position"), words, visit.actor)
    return visit.go(visit.url(f"/memories/{done.memory.id}"), done.action)
