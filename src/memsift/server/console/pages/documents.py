"""What was retained, with what the extractor kept and left out of it."""

from starlette.responses import Response

from memsift.curate.promote import promote
from memsift.domain.memory import new_id
from memsift.domain.selection import Paging
from memsift.recall import documents, sources
from memsift.retain import intake
from memsift.retain.item import Item
from memsift.server.console.routing import BANK, action, page
from memsift.server.console.visit import PAGE_SIZE, ListPage, Visit

MOST_MATCHES = 500


@page(f"{BANK}/documents")
def browse_documents(visit: Visit) -> Response:
    if words := visit.text("q"):
        return _search(visit, words)
    found = documents.list_summaries(visit.services, visit.bank_id, visit.paging)
    return visit.show("documents", sheet=visit.sheet(found.page), found=found)


def _search(visit: Visit, words: str) -> Response:
    found = sources.search(visit.services, visit.bank_id, words, MOST_MATCHES, paging=visit.paging)
    sheet = visit.sheet(found.matches)
    return visit.show("documents", sheet=sheet, notes=found.notes, is_cut_short=sheet.total == MOST_MATCHES)


@action(f"{BANK}/documents", "write")
def remember(visit: Visit) -> Response:
    """Retain a text and open its document, which shows what was kept and what was left out."""
    item = Item(content=visit.required("text"), said_at=visit.now, document_id=new_id())
    intake.retain(visit.services, visit.bank_id, [item], visit.actor, wait=True)
    return visit.go(visit.url("/document", id=item.document_id))


@page(f"{BANK}/document")
def show_document(visit: Visit) -> Response:
    """Show a document. Its id is a query parameter, as it may hold anything. `at` picks the page by passage."""
    paging = visit.paging if "page" in visit.fields else Paging(PAGE_SIZE, visit.number("at") // PAGE_SIZE * PAGE_SIZE)
    found = documents.get_extraction(visit.services, visit.bank_id, visit.fields.get("id", ""), paging)
    sheet = ListPage(found.passages.items, found.passages.total, paging.offset)
    return visit.show("document", document=found.document, sheet=sheet, found=found)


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
