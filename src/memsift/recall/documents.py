"""Reading documents and their passages."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.memory import Evidence, Memory
from memsift.domain.selection import Page, Paging, Window
from memsift.domain.source import Document, Part, Passage
from memsift.domain.tags import TagFilter
from memsift.recall.marking import notes_on
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import clean
from memsift.text.transcripts import read_json

OPENING = 240


@dataclass(frozen=True, slots=True)
class DocumentText:
    """The parts of a document that one reader may see."""

    document: Document
    text: str
    tags: list[str]
    latest: Part
    facts_by_type: dict[str, int]
    matches: bool
    """Whether the text holds the words that were searched for."""


@dataclass(frozen=True, slots=True)
class Summaries:
    """A page of documents without their text. Each mapping is by the document's key."""

    page: Page[Document]
    openings: dict[int, str]
    tallies: dict[int, tuple[int, int]]
    retractions: dict[int, tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Extraction:
    """A page of a document's passages, with the memories made from each."""

    document: Document
    passages: Page[Passage]
    notes: list[dict[str, str]]
    kept: dict[int, list[tuple[Evidence, Memory]]]
    left_out: int


def list_documents(
    services: Services,
    bank_id: str,
    paging: Paging,
    *,
    words: str | None,
    window: Window | None,
    tags: TagFilter | None,
    owner: str | None,
) -> Page[DocumentText]:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        audience = bank.audience(tags, owner)
        page = tx.documents.page(bank.key, audience, words, window, paging)
        saying = tx.documents.saying(words, (each.key for each in page.items), audience) if words else set()
        theirs = Audience(owners=audience.owners)
        return Page([_read(tx, each, theirs, matches=each.key in saying) for each in page.items], page.total)


def get_document(services: Services, bank_id: str, document_id: str, owner: str | None = None) -> DocumentText:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        audience = bank.audience(owner=owner)
        return _read(tx, tx.documents.named(bank.key, document_id, audience), audience)


def list_summaries(services: Services, bank_id: str, paging: Paging) -> Summaries:
    with services.store.read() as tx:
        page = tx.documents.page(tx.banks.named(bank_id).key, EVERYONE, None, None, paging)
        keys = [document.key for document in page.items]
        return Summaries(
            page, tx.passages.openings(keys, OPENING), tx.passages.tallies(keys), tx.passages.retractions(keys)
        )


def get_extraction(services: Services, bank_id: str, document_id: str, paging: Paging) -> Extraction:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        document = tx.documents.named(bank.key, document_id)
        passages = tx.passages.page(document.key, paging=paging)
        links = tx.evidence.in_passages(passage.key for passage in passages.items)
        memories, kept = tx.memories.by_key(link.memory for link in links), defaultdict(list)
        for link in links:
            kept[link.passage].append((link, memories[link.memory]))
        _, left_out = tx.passages.tallies([document.key]).get(document.key, (0, 0))
        return Extraction(document, passages, list(notes_on(tx, bank, passages.items)), dict(kept), left_out)


def list_passages(
    services: Services, bank_id: str, document_id: str, owner: str | None, paging: Paging
) -> Page[Passage]:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        audience = bank.audience(owner=owner)
        return tx.passages.page(tx.documents.named(bank.key, document_id, audience).key, audience, paging)


def find_passage(
    services: Services, bank_id: str, document_id: str, position: int, owner: str | None
) -> Passage | None:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        document = tx.documents.named(bank.key, document_id)
        return next(iter(tx.passages.between(document.key, position, position, bank.audience(owner=owner))), None)


def _read(tx: Transaction, document: Document, audience: Audience, *, matches: bool = False) -> DocumentText:
    text, parts = _joined(tx.parts.texts(document.key, audience)), tx.parts.of(document.key, audience)
    theirs = {tag for part in parts for tag in part.tags}
    tags = [tag for tag in document.tags if audience.owners is None or tag in theirs]
    return DocumentText(document, text, tags, parts[-1], tx.evidence.types_in(document.key, audience), matches)


def _joined(texts: list[str]) -> str:
    """Join a document's parts. Appended JSON arrays of turns become one array."""
    trees = list(map(read_json, texts)) if len(texts) > 1 else []
    if trees and all(isinstance(tree, list) for tree in trees):
        with suppress(RecursionError):
            return clean(json.dumps([turn for tree in trees for turn in tree], ensure_ascii=False))
    return "\n".join(texts)
