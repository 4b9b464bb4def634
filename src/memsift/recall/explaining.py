"""Why a recall did not return a memory. It is for the bank's keeper, so it looks past tag and owner filters."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.memory import STATES, Memory
from memsift.domain.selection import MemoryFilter, Paging
from memsift.recall.large import search_for
from memsift.recall.query import Query
from memsift.recall.recall import Recall, allowed_rows, limits_of
from memsift.recall.relevance import Match, probabilities
from memsift.recall.signals import best_rows
from memsift.services import Services
from memsift.store.large import facets
from memsift.store.large.search import Limits
from memsift.store.scorable import Mask, Scorable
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
    """That it helps with the query."""


def explain(services: Services, query: Query, done: Recall, named: str = "") -> list[Verdict]:
    """On the memory with the id `named`, or those that hold these words; else on those that came near."""
    now, returned = services.clock(), {result.memory.key for result in done.results}
    with services.store.read() as tx:
        memories = _named(tx, done, named, now) if named else []
        keys = [memory.key for memory in memories]
        chances = _chances(services, tx, done, None, keys, now)
        if not named:
            keys = [key for key, chance in chances.items() if chance >= NEAR and key not in returned][:MOST_NEAR]
        # A word's weight depends on how many memories hold it, so these are judged among those that the recall saw.
        chances |= _chances(services, tx, done, query, keys, now)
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


def _chances(
    services: Services, tx: Transaction, done: Recall, query: Query | None, keys: list[int], now: datetime
) -> dict[int, float]:
    """Of the likeliest memories and of `keys`, the likeliest first. With no query, nothing is filtered out."""
    with _scorable(services, tx, done, query, keys, now) as (index, allowed):
        if not allowed.any():
            return {}
        chances = probabilities(Match.of(index, done.reading, allowed, done.bank.config), done.reading) * allowed
        rows = np.r_[
            best_rows(chances, len(done.results) + MOST_NEAR), np.flatnonzero(allowed & np.isin(index["key"], keys))
        ]
        return dict(zip(index["key"][rows].tolist(), chances[rows].tolist(), strict=True))


@contextmanager
def _scorable(
    services: Services, tx: Transaction, done: Recall, query: Query | None, keys: list[int], now: datetime
) -> Iterator[tuple[Scorable, Mask]]:
    bank = tx.banks.named(done.bank.id)
    if large := tx.large_banks.open(bank, services.settings.large_bank):
        limits = limits_of(query, done.audience, now) if query else Limits(facets.visible(EVERYONE))
        search = search_for(large, done.reading, limits, bank.config)
        search.take_keys(keys)
        excerpt = search.excerpt()
        yield excerpt, excerpt.everything()
    else:
        with services.indexes.open(tx, bank) as index:
            yield index, allowed_rows(index, query, done.audience, now) if query else index.visible(EVERYONE)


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
