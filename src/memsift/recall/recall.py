"""Recall: the memories that are relevant to a query, best first. There may be none."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from memsift.domain.bank import Audience, Bank
from memsift.domain.tags import is_fuzzy, resolve_fuzzy
from memsift.recall.large import probe_for
from memsift.recall.query import ParsedQuery, Query, read_query, with_dates
from memsift.recall.ranking import Score, rank
from memsift.recall.results import (
    RERANKED,
    SHORT_MEMORY,
    Result,
    newest_first,
    read_enough,
    reranked,
    with_disputers,
    with_observations,
    with_successors,
    within_budget,
)
from memsift.services import Services
from memsift.store.index import SearchFilter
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
    """The results in `ranked` that fit the token budget."""
    dropped: dict[int, Dropped]
    """Why each ranked memory was left out, by key. An observation and its source facts never both appear."""


def recall(services: Services, bank_id: str, query: Query) -> Recall:
    now, reading = services.clock(), read_query(services, query)
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        reading = with_dates(reading, query, bank, now)
        depth = getattr(bank.config, f"recall_budget_fixed_{query.budget}")
        depth = min(depth, max(query.max_tokens // SHORT_MEMORY, RERANKED))
        index = services.indexes.of(tx, bank, services.settings.large_bank)
        known_tags = index.tags(now) if is_fuzzy(query.tags) else ()
        audience = bank.audience(query.tags and resolve_fuzzy(query.tags, known_tags), query.owner)
        with index.search(filter_for(query, audience, now), probe_for(reading, bank.config)) as found:
            ranking = rank(found.rows, reading, found.allowed, bank.config, depth, _searched(found.rows, query, bank))
            has_observations = found.has_type("observation")
        may_thin_out = has_observations or query.min_scores
        ranked = read_enough(found.read, ranking, math.inf if may_thin_out else query.max_tokens)
        if query.as_of is None and any(result.memory.state_at(now) != "valid" for result in ranked):
            ranked = with_successors(tx, ranked, audience, query, now)
        if query.as_of is None:
            ranked = with_disputers(tx, ranked, audience, query, now)
        dropped: dict[int, Dropped] = {}
        if has_observations:
            before, ranked = ranked, with_observations(tx, ranked, audience, query, bank, now)
            under = {fact.key for result in ranked for fact in result.sources}
            dropped |= dict.fromkeys(_keys(before) - _keys(ranked) | under, "covered")
        labelled = [result.memory.key for result in ranked if result.memory.kind]
        conflicts = tx.reviews.conflicts_among(labelled) if len(labelled) > 1 else []
    if query.budget == "high" and bank.config.enable_reranking:
        ranked = reranked(services, reading.text, ranked)
    if query.min_scores:
        before, ranked = ranked, [result for result in ranked if _reaches(result.score, query.min_scores)]
        dropped |= dict.fromkeys(_keys(before) - _keys(ranked), "under_min_scores")
    ranked = newest_first(ranked, conflicts)
    return Recall(bank, audience, reading, ranked, within_budget(ranked, query.max_tokens), dropped)


def recall_for_agent(services: Services, bank_id: str, query: Query) -> Recall:
    """Recall, and count the results as used. A test or a check is not counted, or it would hide unused memories."""
    found = recall(services, bank_id, query)
    services.recalled.extend(memory.key for result in found.results for memory in (result.memory, *result.sources))
    return found


def _searched(index: Scorable, query: Query, bank: Bank) -> Mask:
    """The rows that `query.searches` names. Chunks count only if the bank stores them: imports lack labels too."""
    if query.searches == "everything":
        return index.everything()
    return np.asarray(index["is_chunk"] & (query.searches == "chunks" and bank.config.stores_as_is))


def filter_for(query: Query, audience: Audience, now: datetime) -> SearchFilter:
    """The memories that a recall may score. Superseded ones are included, for `as_of` and to find their successors."""
    return SearchFilter(
        audience=audience,
        types=query.served_types,
        states=("valid", "superseded"),
        moment=microseconds(query.as_of or now),
        as_of=bool(query.as_of),
    )


def _keys(results: list[Result]) -> set[int]:
    return {result.memory.key for result in results}


def _reaches(score: Score, floors: dict[str, float]) -> bool:
    return all(value >= floor for name, floor in floors.items() if (value := getattr(score, name)) is not None)
