"""What a recall came near and did not return, and why."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from memsift.domain.memory import Memory
from memsift.recall.large import search_for
from memsift.recall.query import Query
from memsift.recall.ranking import rank
from memsift.recall.recall import Recall
from memsift.recall.signals import best_rows
from memsift.services import Services
from memsift.store.large import facets
from memsift.store.large.search import Limits
from memsift.store.scorable import Mask, Scorable
from memsift.store.store import Transaction

Why = Literal["superseded", "expired", "invalidated", "later", "covered", "budget", "cut", "irrelevant"]

RIVALS, NEAREST = 20, 5
LEAST_SIMILAR = 0.2


@dataclass(frozen=True, slots=True)
class Withheld:
    memory: Memory
    why: Why
    similarity: float


def withheld(services: Services, query: Query, done: Recall) -> list[Withheld]:
    """Those that would have ranked were every memory in recall, then the nearest in meaning of the rest."""
    returned = {result.memory.key for result in done.results}
    with services.store.read() as tx:
        with _in_any_state(services, tx, done) as (index, visible):
            rivals = [key for key, _ in rank(index, done.reading, visible, done.bank.config, RIVALS)]
            cosines, comparable = index.cosines(done.reading.vector)
            cosines = np.where(visible & comparable, cosines, 0)
            others = (cosines >= LEAST_SIMILAR) & ~np.isin(index["key"], [*returned, *rivals])
            keys = [*rivals, *index["key"][best_rows(cosines * others, NEAREST)].tolist()]
            rows = visible & np.isin(index["key"], keys)
            similarity = dict(zip(index["key"][rows].tolist(), cosines[rows].tolist(), strict=True))
        found = tx.memories.by_key(key for key in keys if key not in returned)
    now = services.clock()
    return [
        Withheld(found[key], _retirement(found[key], query.as_of, now) or _shortfall(key, done), similarity[key])
        for key in keys
        if key in found
    ]


@contextmanager
def _in_any_state(services: Services, tx: Transaction, done: Recall) -> Iterator[tuple[Scorable, Mask]]:
    bank = tx.banks.named(done.bank.id)
    if large := tx.large_banks.open(bank, services.settings.large_bank):
        excerpt = search_for(large, done.reading, Limits(facets.visible(done.audience)), bank.config).excerpt()
        yield excerpt, excerpt.everything()
    else:
        with services.indexes.open(tx, bank) as index:
            yield index, index.visible(done.audience)


def _retirement(memory: Memory, as_of: datetime | None, now: datetime) -> Why | None:
    if memory.state == "invalidated":
        return "invalidated"
    if as_of and memory.true_from > as_of:
        return "later"
    if memory.state == "superseded" and not (as_of and memory.true_until and memory.true_until > as_of):
        return "superseded"
    return "expired" if memory.expires_at and memory.expires_at <= (as_of or now) else None


def _shortfall(key: int, done: Recall) -> Why:
    if any(key == fact.key for result in done.results for fact in result.sources):
        return "covered"
    if any(key == result.memory.key for result in done.ranked):
        return "budget"
    return "cut" if done.results else "irrelevant"
