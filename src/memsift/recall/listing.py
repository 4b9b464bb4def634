"""Listing and counting memories from the bank's index, at a cost that hardly grows with the bank.

A bank on PostgreSQL that is too large to hold in memory is asked in SQL, which is slower.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from memsift.domain.bank import EVERYONE, Audience, Bank
from memsift.domain.memory import FACT_TYPES, STATES, Memory, Stage
from memsift.domain.selection import MemoryFilter, Page, Paging, Window
from memsift.domain.tags import LABELS, TagFilter, tag_filter
from memsift.recall.memories import MemoryDetails, with_details
from memsift.services import Services
from memsift.store.index import BankIndex
from memsift.store.indexes import MOST_ROWS
from memsift.store.scorable import Mask
from memsift.store.store import Transaction
from memsift.store.tables import microseconds
from memsift.store.terms import Field, hashed
from memsift.text.normalize import has_han
from memsift.text.words import search_terms


@dataclass(frozen=True, slots=True, kw_only=True)
class Wanted:
    """What is left empty matches every memory."""

    words: str = ""
    inside_words: bool = False
    """Match the letters wherever they stand. This reads all of the bank's text."""
    never_recalled: bool = False
    type: str = ""
    kind: str = ""
    topic: str = ""
    stage: str = ""
    state: str = ""
    tag: str = ""
    since: datetime | None = None
    before: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection(MemoryFilter):
    """A filter that is always run in SQL, with conditions that must first be looked up in the bank."""

    tags: TagFilter | None = None
    owner: str | None = None
    entity_id: str | None = None
    passage: tuple[str, int] | None = None
    """A document's id and a position in it."""


@dataclass(frozen=True, slots=True)
class Census:
    """Of facts alone."""

    states: dict[str, int]
    topic_by_stage: dict[str, dict[str, int]]
    """Of those in recall, also under topics that the bank no longer lists. The fullest comes first."""
    added: list[tuple[int, int]]
    """For each period: how many were first said in it, and how many of those are in recall."""


def list_memories(services: Services, bank_id: str, wanted: Wanted | Selection, paging: Paging) -> Page[MemoryDetails]:
    """One page of the matching memories, the latest first."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        if isinstance(wanted, Selection):
            resolved = _resolved(tx, bank, wanted)
            page, audience = tx.memories.page(bank.key, resolved, services.clock(), paging), resolved.audience
        else:
            page, audience = _from_index(services, tx, bank, wanted, paging), EVERYONE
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


def _from_index(services: Services, tx: Transaction, bank: Bank, wanted: Wanted, paging: Paging) -> Page[Memory]:
    if tx.large_banks.open(bank, MOST_ROWS):
        return tx.memories.page(bank.key, _as_filter(tx, bank, wanted), services.clock(), paging)
    now, terms = services.clock(), [] if wanted.inside_words else _terms(wanted.words)
    holders = None
    if wanted.words and not terms:
        holders = list(tx.memories.count_by("key", bank.key, MemoryFilter(states=STATES, words=wanted.words), now))
    unused = tx.browsing.never_recalled(bank.key) if wanted.never_recalled else None
    with services.indexes.open(tx, bank) as index:
        chosen = _labelled(index, wanted, now)
        for among in (holders, unused):
            if among is not None:
                chosen &= np.isin(index["key"], among)
        for term in terms:
            chosen = _holding(index, term, chosen)
        rows = index.by_time[chosen[index.by_time]][::-1]
        keys = index["key"][rows[paging.offset :][: paging.limit]].tolist()
    found = tx.memories.by_key(keys)
    return Page([found[key] for key in keys if key in found], len(rows))


def take_census(services: Services, tx: Transaction, bank: Bank, edges: list[datetime]) -> Census:
    """`edges` are the bounds of the periods."""
    now = services.clock()
    if tx.large_banks.open(bank, MOST_ROWS):
        census = _census_in_sql(tx, bank, edges, now)
    else:
        with services.indexes.open(tx, bank) as index:
            census = _census_of_index(index, edges, now)
    fullest = sorted(census.topic_by_stage.items(), key=lambda row: (-sum(row[1].values()), row[0]))
    return replace(census, topic_by_stage={topic: row for topic, row in fullest if any(row.values())})


def _census_of_index(index: BankIndex, edges: list[datetime], now: datetime) -> Census:
    facts = index["live"] & index.among("type", FACT_TYPES)
    states = {state: facts & _in_state(index, state, now) for state in STATES}
    stages = {stage: states["valid"] & index.among("stage", [stage]) for stage in get_args(Stage)}
    topics = {topic: index.among("topic", [topic]) for topic in index.distinct("topic", states["valid"]) if topic}
    table = {topic: {stage: _count(rows & stages[stage]) for stage in stages} for topic, rows in topics.items()}
    added = _in_periods(edges, index["true_from"][facts], index["true_from"][states["valid"]])
    return Census({state: _count(rows) for state, rows in states.items()}, table, added)


def _census_in_sql(tx: Transaction, bank: Bank, edges: list[datetime], now: datetime) -> Census:
    facts = MemoryFilter(types=FACT_TYPES, states=STATES)
    states = dict.fromkeys(STATES, 0) | tx.memories.count_by("state", bank.key, facts, now)
    staged = {stage: _as_filter(tx, bank, Wanted(stage=stage, state="valid")) for stage in get_args(Stage)}
    stages = {s: tx.memories.count_by("topic", bank.key, replace(f, types=FACT_TYPES), now) for s, f in staged.items()}
    topics = {topic for row in stages.values() for topic in row if topic}
    table = {topic: {stage: row.get(topic, 0) for stage, row in stages.items()} for topic in topics}
    charted = replace(facts, window=Window("true_from", edges[0], edges[-1]))
    times = (tx.memories.times("true_from", bank.key, f, now) for f in (charted, replace(charted, states=("valid",))))
    return Census(states, table, _in_periods(edges, *([microseconds(time) for time, _ in each] for each in times)))


def _in_periods(edges: list[datetime], every: ArrayLike, valid: ArrayLike) -> list[tuple[int, int]]:
    bounds = list(map(microseconds, edges))
    return list(zip(*(np.histogram(times, bounds)[0].tolist() for times in (every, valid)), strict=True))


def _as_filter(tx: Transaction, bank: Bank, wanted: Wanted) -> MemoryFilter:
    labels = [f"{name}:{value}" for name in LABELS if (value := getattr(wanted, name))]
    return MemoryFilter(
        audience=Audience(tag_filter(filter(None, [*labels, wanted.tag]), "all_strict")),
        states=(wanted.state,) if wanted.state else STATES,
        types=(wanted.type,) if wanted.type else None,
        words=wanted.words,
        keys=tuple(tx.browsing.never_recalled(bank.key)) if wanted.never_recalled else None,
        window=Window("true_from", wanted.since, wanted.before),
    )


def _terms(words: str) -> list[str]:
    """No terms where the index would miss matches: for a lone Chinese character, or for stop words alone."""
    terms = search_terms(words)
    pairs = [term for term in terms if not has_han(term) or len(term) == 2]
    lone = [term for term in terms if has_han(term) and not any(term in pair or pair in term for pair in pairs)]
    return [] if lone else pairs


def _holding(index: BankIndex, term: str, allowed: Mask) -> Mask:
    holding = ~index.everything()
    for hashed_term in (*hashed(Field.TEXT, [term]), *hashed(Field.CONTEXT, [term])):
        holding[index.holding(hashed_term, allowed)] = True
    return holding


def _labelled(index: BankIndex, wanted: Wanted, now: datetime) -> Mask:
    chosen: Mask = index["live"].copy()
    for column in ("type", "kind", "topic", "stage"):
        if value := getattr(wanted, column):
            chosen &= index.among(column, [value])
    if wanted.state:
        chosen &= _in_state(index, wanted.state, now)
    if wanted.tag:
        chosen &= index.has_tag(wanted.tag)
    if wanted.since:
        chosen &= index["true_from"] >= microseconds(wanted.since)
    if wanted.before:
        chosen &= index["true_from"] < microseconds(wanted.before)
    return chosen


def _in_state(index: BankIndex, state: str, now: datetime) -> Mask:
    if state not in ("valid", "expired"):
        return index.among("state", [state])
    is_over = index["expires_at"] <= microseconds(now)
    return index.among("state", ["valid"]) & (is_over if state == "expired" else ~is_over)


def _count(rows: Mask) -> int:
    return int(np.count_nonzero(rows))
