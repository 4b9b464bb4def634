"""Listing and counting memories from the bank's index, at a cost that hardly grows with the bank."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import get_args

import numpy as np

from memsift.domain.bank import Bank
from memsift.domain.memory import FACT_TYPES, STATES, Memory, Stage
from memsift.domain.selection import MemoryFilter, Page, Paging
from memsift.language.text import has_han
from memsift.language.words import search_terms
from memsift.services import Services
from memsift.store.index import BankIndex
from memsift.store.scorable import Mask
from memsift.store.store import Transaction
from memsift.store.tables import microseconds
from memsift.store.terms import Field, hashed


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


@dataclass(frozen=True, slots=True)
class Census:
    """Of facts alone."""

    states: dict[str, int]
    topic_by_stage: dict[str, dict[str, int]]
    """Of those in recall. The fullest topic comes first."""
    added: list[tuple[int, int]]
    """For each period: how many were first said in it, and how many of those are in recall."""


def list_memories(services: Services, tx: Transaction, bank: Bank, wanted: Wanted, paging: Paging) -> Page[Memory]:
    """The latest said first."""
    now, terms = services.clock(), [] if wanted.inside_words else _terms(wanted.words)
    holders = None
    if wanted.words and not terms:
        holders = list(tx.memories.count_by("key", bank.key, MemoryFilter(states=STATES, words=wanted.words), now))
    recalled = tx.browsing.ever_recalled(bank.key) if wanted.never_recalled else []
    with services.indexes.open(tx, bank) as index:
        chosen = _labelled(index, wanted, now)
        if holders is not None:
            chosen &= np.isin(index["key"], holders)
        if recalled:
            chosen &= ~np.isin(index["key"], recalled)
        for term in terms:
            chosen = _holding(index, term, chosen)
        rows = index.by_time[chosen[index.by_time]][::-1]
        keys = index["key"][rows[paging.offset :][: paging.limit]].tolist()
    found = tx.memories.by_key(keys)
    return Page([found[key] for key in keys if key in found], len(rows))


def take_census(services: Services, tx: Transaction, bank: Bank, edges: list[datetime]) -> Census:
    """`edges` are the bounds of the periods."""
    now = services.clock()
    with services.indexes.open(tx, bank) as index:
        facts = index["live"] & index.among("type", FACT_TYPES)
        states = {state: facts & _in_state(index, state, now) for state in STATES}
        stages = {stage: states["valid"] & index.among("stage", [stage]) for stage in get_args(Stage)}
        topics = {topic.value: index.among("topic", [topic.value]) for topic in bank.config.topics}
        table = {topic: {stage: _count(rows & stages[stage]) for stage in stages} for topic, rows in topics.items()}
        bounds, said = list(map(microseconds, edges)), index["true_from"][index.by_time]
        before = (np.searchsorted(said[rows[index.by_time]], bounds).tolist() for rows in (facts, states["valid"]))
        added = [(end[0] - start[0], end[1] - start[1]) for start, end in pairwise(zip(*before, strict=True))]
    fullest = sorted(table.items(), key=lambda row: -sum(row[1].values()))
    counts: dict[str, int] = {state: _count(rows) for state, rows in states.items()}
    return Census(counts, {topic: row for topic, row in fullest if any(row.values())}, added)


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
