"""Why a recall did not return a memory. It is for the bank's administrator, so it ignores tag and owner filters."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from memsift.domain.bank import Audience
from memsift.domain.memory import STATES, Memory
from memsift.domain.selection import MemoryFilter, Paging
from memsift.recall.large import probe_for
from memsift.recall.query import Query
from memsift.recall.recall import Recall, filter_for
from memsift.recall.relevance import Match, probabilities
from memsift.recall.signals import best_rows
from memsift.services import Services
from memsift.store.index import Index, SearchFilter
from memsift.store.store import Transaction

Why = Literal[
    "returned",
    "other_owner",
    "other_tags",
    "other_type",
    "invalidated",
    "later",
    "superseded",
    "expired",
    "covered",
    "budget",
    "nothing_asked",
    "irrelevant",
    "under_min_scores",
    "outranked",
]

MOST_NEAR, MOST_NAMED = 10, 20
NEAR = 0.005


@dataclass(frozen=True, slots=True)
class Verdict:
    memory: Memory
    why: Why
    probability: float
    """The probability that it helps with the query."""


def explain(services: Services, query: Query, done: Recall, named: str = "") -> list[Verdict]:
    """Explain the memories whose id or words are `named`, or else those that were nearly returned."""
    now, returned = services.clock(), {result.memory.key for result in done.results}
    with services.store.read() as tx:
        memories = _named(tx, done, named, now) if named else []
        keys = [memory.key for memory in memories]
        index = services.indexes.of(tx, tx.banks.named(done.bank.id), services.settings.large_bank)
        chances = _chances(index, SearchFilter(), done, keys)
        if not named:
            keys = [key for key, chance in chances.items() if chance >= NEAR and key not in returned][:MOST_NEAR]
        # A word's weight depends on how many memories hold it, so these are judged among those that the recall saw.
        chances |= _chances(index, filter_for(query, done.audience, now), done, keys)
        found, audience = tx.memories.by_key(keys), done.audience
        owned = tx.memories.seen_by(Audience(owners=audience.owners), keys)
        tagged = tx.memories.seen_by(Audience(audience.tags), keys)

    def why(memory: Memory) -> Why:
        if memory.key in returned:
            return "returned"
        if memory.key not in owned:
            return "other_owner"
        if memory.key not in tagged:
            return "other_tags"
        return _retirement(memory, query, now) or _shortfall(memory.key, chances.get(memory.key, 0), done)

    return [Verdict(found[key], why(found[key]), chances.get(key, 0)) for key in keys if key in found]


def _named(tx: Transaction, done: Recall, named: str, now: datetime) -> list[Memory]:
    if memory := tx.memories.find(done.bank.key, named.strip()):
        return [memory]
    return tx.memories.page(done.bank.key, MemoryFilter(states=STATES, words=named), now, Paging(MOST_NAMED)).items


def _chances(index: Index, wanted: SearchFilter, done: Recall, keys: list[int]) -> dict[int, float]:
    """The probabilities of the likeliest memories that pass the filter and of `keys`, the likeliest first."""
    with index.search(wanted, probe_for(done.reading, done.bank.config, keys)) as (found, allowed, *_):
        if not allowed.any():
            return {}
        chances = probabilities(Match.of(found, done.reading, allowed, done.bank.config), done.reading) * allowed
        rows = np.r_[
            best_rows(chances, len(done.results) + MOST_NEAR), np.flatnonzero(allowed & np.isin(found["key"], keys))
        ]
        return dict(zip(found["key"][rows].tolist(), chances[rows].tolist(), strict=True))


def _retirement(memory: Memory, query: Query, now: datetime) -> Why | None:
    as_of = query.as_of
    if memory.state == "invalidated":
        return "invalidated"
    if as_of and memory.true_from > as_of:
        return "later"
    if memory.state == "superseded" and not (as_of and memory.true_until and memory.true_until > as_of):
        return "superseded"
    if memory.expires_at and memory.expires_at <= (as_of or now):
        return "expired"
    return None if memory.type in query.served_types else "other_type"


def _shortfall(key: int, chance: float, done: Recall) -> Why:
    if key in done.dropped:
        return done.dropped[key]
    if any(key == result.memory.key for result in done.ranked):
        return "budget"
    if not done.reading.asks_anything:
        return "nothing_asked"
    return "irrelevant" if chance < done.bank.config.recall_min_relevance else "outranked"
