"""Recall: the memories that bear on a query, best first, or none."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

from memsift.domain.bank import Audience, Bank
from memsift.domain.selection import MemoryFilter
from memsift.domain.tags import is_fuzzy, resolve_fuzzy
from memsift.recall.large import search_for
from memsift.recall.query import ParsedQuery, Query, read_query, with_dates
from memsift.recall.ranking import Score, rank
from memsift.recall.reordering import (
    RERANKED,
    newest_first,
    reranked,
    with_disputers,
    with_observations,
    with_successors,
)
from memsift.recall.results import SHORT_MEMORY, Reader, Result, read_enough, within_budget
from memsift.services import Services
from memsift.store.index import BankIndex
from memsift.store.large import facets
from memsift.store.large.search import Limits
from memsift.store.scorable import Mask, Scorable
from memsift.store.tables import microseconds

Dropped = Literal["covered", "under_min_scores"]


@dataclass(frozen=True, slots=True)
class Recall:
    bank: Bank
    audience: Audience
    reading: ParsedQuery
    ranked: list[Result]
    results: list[Result]
    """Those of `ranked` that fit the budget."""
    dropped: dict[int, Dropped]
    """Those that were ranked and then left out. An observation and the facts under it never both appear."""


def recall(services: Services, bank_id: str, query: Query) -> Recall:
    now, reading = services.clock(), read_query(services, query)
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        reading = with_dates(reading, query, bank, now)
        depth = getattr(bank.config, f"recall_budget_fixed_{query.budget}")
        depth = min(depth, max(query.max_tokens // SHORT_MEMORY, RERANKED))
        read: Reader = tx.memories.by_key
        if large := tx.large_banks.open(bank, services.settings.large_bank):
            tags = tx.memories.count_tags(bank.key, MemoryFilter(), now) if is_fuzzy(query.tags) else {}
            audience = bank.audience(query.tags and resolve_fuzzy(query.tags, tags), query.owner)
            search = search_for(large, reading, limits_of(query, audience, now), bank.config)
            excerpt = search.excerpt()
            ranking = rank(excerpt, reading, excerpt.everything(), bank.config, depth, _searched(excerpt, query, bank))
            has_observations = search.has_any(facets.among("type", ["observation"]))
        else:
            with services.indexes.open(tx, bank) as index:
                audience = bank.audience(query.tags and resolve_fuzzy(query.tags, index.tags), query.owner)
                allowed = allowed_rows(index, query, audience, now)
                ranking = rank(index, reading, allowed, bank.config, depth, _searched(index, query, bank))
                has_observations = bool((allowed & index.among("type", ["observation"])).any())
            read = partial(index.memories, tx, bank)
        may_thin_out = has_observations or query.min_scores
        ranked = read_enough(read, ranking, math.inf if may_thin_out else query.max_tokens)
        if query.as_of is None and any(result.memory.state_at(now) != "valid" for result in ranked):
            ranked = with_successors(tx, ranked, audience, query, now)
        if query.as_of is None:
            ranked = with_disputers(tx, ranked, audience, query, now)
        dropped: dict[int, Dropped] = {}
        if has_observations:
            before, ranked = ranked, with_observations(tx, ranked, audience, query, bank, now)
            under = {fact.key for result in ranked for fact in result.sources}
            dropped |= dict.fromkeys(_keys(before) - _keys(ranked) | under, "covered")
        if query.budget == "high" and bank.config.enable_reranking:
            ranked = reranked(services, reading.text, ranked)
        if query.min_scores:
            before, ranked = ranked, [result for result in ranked if _reaches(result.score, query.min_scores)]
            dropped |= dict.fromkeys(_keys(before) - _keys(ranked), "under_min_scores")
        ranked = newest_first(tx, ranked)
    return Recall(bank, audience, reading, ranked, within_budget(ranked, query.max_tokens), dropped)


def _searched(index: Scorable, query: Query, bank: Bank) -> Mask:
    """Chunks are searched only in a bank that is set to store them. An imported fact has no labels either."""
    if query.searches == "everything":
        return index.everything()
    return index.chunks() & (query.searches == "chunks" and bank.config.stores_as_is)


def allowed_rows(index: BankIndex, query: Query, audience: Audience, now: datetime) -> Mask:
    """Superseded memories are scored too: they may have held then, and otherwise lead to what replaced them."""
    moment = microseconds(query.as_of or now)
    allowed = index.visible(audience) & index.among("type", query.served_types)
    allowed &= index.among("state", ["valid", "superseded"]) & (index["expires_at"] > moment)
    if query.as_of:
        allowed &= (index["true_from"] <= moment) & (index["true_until"] > moment)
    return allowed


def limits_of(query: Query, audience: Audience, now: datetime) -> Limits:
    """The same as `allowed_rows`, for a large bank."""
    wanted = facets.among("type", query.served_types) & facets.among("state", ["valid", "superseded"])
    return Limits(facets.visible(audience) & wanted, microseconds(query.as_of or now), bool(query.as_of))


def _keys(results: list[Result]) -> set[int]:
    return {result.memory.key for result in results}


def _reaches(score: Score, floors: dict[str, float]) -> bool:
    return all(value >= floor for name, floor in floors.items() if (value := getattr(score, name)) is not None)
