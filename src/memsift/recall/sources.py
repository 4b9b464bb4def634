"""Searching stored passages by exact text or by meaning, whether or not they became memories."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from memsift.domain.bank import Audience, Bank
from memsift.domain.errors import StoreError
from memsift.domain.selection import ALL, Page, Paging
from memsift.domain.source import Passage
from memsift.domain.tags import TagFilter
from memsift.recall.indexing import LONGEST_PIECE, enter, pieces_of
from memsift.recall.marking import marked, notes_on
from memsift.recall.query import ParsedQuery, Query, read_query, with_dates
from memsift.recall.ranking import rank
from memsift.services import Services
from memsift.store.source_index import SourceIndex
from memsift.store.store import Transaction
from memsift.text.normalize import fold
from memsift.text.sentences import pieces

ENTERED_AT_ONCE = 500
WORDS_WEIGHT = 0.3
SOURCE_LENIENCY = 0.25
"""The share of `recall_min_relevance` that a search needs. There, a poor match is better than none."""


@dataclass(frozen=True, slots=True)
class PassageMatch:
    passage: Passage
    verbatim: bool
    excerpt: str
    """The span of the passage that matches best."""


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
    """Search a bank's sources. Each match comes with `reach` turns on either side, and with the notes on them."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        document = tx.documents.named(bank.key, document_id).key if document_id else None
    query, audience = Query(text=text), bank.audience(tags, owner)
    reading = with_dates(read_query(services, query), query, bank, services.clock())
    page = paging.of(_matches(services, bank, reading, audience, limit=limit, document=document))
    matched = [match.passage for match in page.items]
    with services.store.read() as tx:
        neighbours = {each.key: around(tx, each, reach, audience) if reach else ([], []) for each in matched}
        passages = {each.key: each for before, after in neighbours.values() for each in (*before, *after)}
        passages |= {each.key: each for each in matched}
        notes = dict(zip(passages, notes_on(tx, bank, list(passages.values())), strict=True))
        excerpts = marked(tx, bank, (replace(match.passage, text=match.excerpt) for match in page.items))
    return SearchResults(page, excerpts, neighbours, notes)


def likely_sources(
    services: Services, bank: Bank, reading: ParsedQuery, audience: Audience, limit: int
) -> list[PassageMatch]:
    """Only the passages that are as likely to help as a recalled memory must be."""
    with _opened(services, bank, reading, audience) as (tx, index, visible):
        return _ranked(tx, index, bank, reading, visible, limit, lenient=False)


def around(tx: Transaction, passage: Passage, reach: int, audience: Audience) -> tuple[list[Passage], list[Passage]]:
    """The turns before and after."""
    at = passage.position or 0
    before = tx.passages.between(passage.document, at - reach, at - 1, audience)
    return before, tx.passages.between(passage.document, at + 1, at + reach, audience)


def _matches(
    services: Services, bank: Bank, reading: ParsedQuery, audience: Audience, *, limit: int, document: int | None = None
) -> list[PassageMatch]:
    """The passages that hold the text as it is, newest first; or, if none does, the nearest in meaning and words."""
    sought = fold(reading.given)
    with _opened(services, bank, reading, audience, document) as (tx, index, visible):
        ruled_out = index["key"][index["live"] & ~index.may_hold(sought)]
        exact = tx.passages.holding(sought, visible[~np.isin(visible, ruled_out)].tolist(), limit)
        found = [PassageMatch(passage, True, _around(sought, passage.text)) for passage in exact]
        return found or _ranked(tx, index, bank, reading, visible, limit, lenient=True)


@contextmanager
def _opened(
    services: Services, bank: Bank, reading: ParsedQuery, audience: Audience, document: int | None = None
) -> Iterator[tuple[Transaction, SourceIndex, NDArray[np.int64]]]:
    """Index new passages by their words, then open the index, with the keys that the reader may see."""
    with services.store.read() as tx:
        missing = tx.passage_entries.missing_in(bank.key, ENTERED_AT_ONCE)
    if missing:
        with suppress(StoreError):  # A full disk stops no search.
            enter(services, missing, by_meaning=False)
    encoder = services.models.encoder.get(wait=0)
    with services.store.read() as tx, services.indexes.sources(tx, bank, encoder.name if encoder else None) as index:
        yield tx, index, tx.passages.keys(bank.key, audience, document)


def _ranked(
    tx: Transaction,
    index: SourceIndex,
    bank: Bank,
    reading: ParsedQuery,
    visible: NDArray[np.int64],
    limit: int,
    *,
    lenient: bool,
) -> list[PassageMatch]:
    allowed = index.among(visible)
    least = bank.config.recall_min_relevance * (SOURCE_LENIENCY if lenient else 1)
    config = bank.config.model_copy(update={"recall_min_relevance": least})
    keys = [key for key, _ in rank(index, reading, allowed, config, 2 * limit, allowed & lenient)]
    found = tx.passages.by_key(keys)
    current = [found[key] for key in keys if key in found and found[key].position is not None][:limit]
    return [PassageMatch(passage, False, _nearest_piece(index, reading, passage)) for passage in current]


def _nearest_piece(index: SourceIndex, reading: ParsedQuery, passage: Passage) -> str:
    cosines = dict(zip(pieces_of(passage), index.piece_cosines(passage.key, reading.vector), strict=False))

    def nearness(piece: str) -> float:
        folded = fold(piece)
        shared = sum(term in folded for term in reading.terms) / max(len(reading.terms), 1)
        return cosines.get(piece, 0) + WORDS_WEIGHT * shared

    return max([*cosines, *pieces(passage.text, LONGEST_PIECE)], key=nearness, default="")


def _around(sought: str, text: str) -> str:
    """The text around `sought`. Its place is taken from the folded text, which has nearly the same length."""
    start = max(min(fold(text).find(sought) - LONGEST_PIECE // 3, len(text) - LONGEST_PIECE), 0)
    return text[start : start + LONGEST_PIECE]
