"""Recall: the memories that bear on a query, best first, or none."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import islice

import numpy as np

from memsift.domain.bank import EVERYONE, Audience, Bank
from memsift.domain.memory import FACT_TYPES, Memory
from memsift.domain.selection import MemoryFilter
from memsift.domain.tags import is_fuzzy, resolve_fuzzy
from memsift.language.text import count_tokens
from memsift.recall.large import search_for
from memsift.recall.query import Query, Reading, read_query, with_dates
from memsift.recall.ranking import Ranking, Score, rank
from memsift.services import Services
from memsift.store.index import BankIndex
from memsift.store.large import facets
from memsift.store.large.search import Limits
from memsift.store.scorable import Mask
from memsift.store.store import Transaction
from memsift.store.tables import microseconds

RERANKED, RERANKER_WEIGHT = 40, 0.08
LONGEST_CHAIN = 1000
READ_AT_ONCE, SHORT_MEMORY = 40, 16

Reader = Callable[[Iterable[int]], dict[int, Memory]]


@dataclass(frozen=True, slots=True)
class Result:
    memory: Memory
    score: Score
    sources: tuple[Memory, ...] = ()
    """The facts under an observation."""


@dataclass(frozen=True, slots=True)
class Recall:
    bank: Bank
    audience: Audience
    reading: Reading
    ranked: list[Result]
    results: list[Result]
    """Those of `ranked` that fit the budget."""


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
            search = search_for(large, reading, _limits(query, audience, now), bank.config)
            excerpt = search.excerpt()
            ranking = rank(excerpt, reading, excerpt.everything(), bank.config, depth)
            has_observations = search.has_any(facets.among("type", ["observation"]))
        else:
            with services.indexes.open(tx, bank) as index:
                audience = bank.audience(query.tags and resolve_fuzzy(query.tags, index.tags), query.owner)
                allowed = _allowed(index, query, audience, now)
                ranking = rank(index, reading, allowed, bank.config, depth)
                has_observations = bool((allowed & index.among("type", ["observation"])).any())
            read = partial(index.memories, tx, bank)
        may_thin_out = has_observations or query.min_scores
        ranked = _read_enough(read, ranking, math.inf if may_thin_out else query.max_tokens)
        if query.as_of is None and any(result.memory.state_at(now) != "valid" for result in ranked):
            ranked = _current(tx, ranked, audience, query.types, now)
        if has_observations:
            ranked = _with_observations(tx, ranked, audience, query, bank)
        if query.budget == "high" and bank.config.enable_reranking:
            ranked = _reranked(services, reading.text, ranked)
        if query.min_scores:
            ranked = [result for result in ranked if _reaches(result.score, query.min_scores)]
        ranked = _newest_first(tx, ranked)
    return Recall(bank, audience, reading, ranked, _within_budget(ranked, query.max_tokens))


def _allowed(index: BankIndex, query: Query, audience: Audience, now: datetime) -> Mask:
    """Superseded memories are scored too: they may have held then, and otherwise lead to what replaced them."""
    moment = microseconds(query.as_of or now)
    allowed = index.visible(audience) & index.among("type", _served(query.types))
    allowed &= index.among("state", ["valid", "superseded"]) & (index["expires_at"] > moment)
    if query.as_of:
        allowed &= (index["true_from"] <= moment) & (index["true_until"] > moment)
    return allowed


def _limits(query: Query, audience: Audience, now: datetime) -> Limits:
    """The same as `_allowed`, for a large bank."""
    wanted = facets.among("type", _served(query.types)) & facets.among("state", ["valid", "superseded"])
    return Limits(facets.visible(audience) & wanted, microseconds(query.as_of or now), bool(query.as_of))


def _read_enough(read: Reader, ranking: Ranking, tokens: float) -> list[Result]:
    """Reading memories costs more than ranking them, so it stops once they fill the budget."""
    ranked: list[Result] = []
    overflowed = False
    while scores := dict(islice(ranking, READ_AT_ONCE)):
        found = read(scores)
        for memory in (found[key] for key in scores if key in found):
            ranked.append(Result(memory, scores[memory.key]))
            cost = count_tokens(memory.text) if memory.state == "valid" else 0
            if cost <= tokens:
                tokens -= cost
            else:
                overflowed = True
        if overflowed and tokens < 2 * SHORT_MEMORY:
            break
    return ranked


def _served(types: tuple[str, ...]) -> tuple[str, ...]:
    """Few facts are under an observation, so a recall for observations alone serves the other facts as well."""
    return (*FACT_TYPES, *types) if set(types) == {"observation"} else types


def _current(
    tx: Transaction, ranked: list[Result], audience: Audience, types: tuple[str, ...], now: datetime
) -> list[Result]:
    """Put each superseded memory's successor in its place: "I moved to Lyon" shares no word with "where do I live"."""
    current = []
    for result in ranked:
        memory = last_of_chain(tx, result.memory, audience)
        if memory and memory.state_at(now) == "valid" and memory.type in _served(types):
            current.append(result if memory is result.memory else replace(result, memory=memory))
    return _once_each(current)


def last_of_chain(tx: Transaction, memory: Memory, audience: Audience = EVERYONE) -> Memory | None:
    """What finally replaced a memory, which is itself if nothing did."""
    found: Memory | None = memory
    for _ in range(LONGEST_CHAIN):
        if found is None or found.state != "superseded":
            return found
        found = tx.memories.find(found.bank, found.superseded_by, audience)
    return None


def _with_observations(
    tx: Transaction, ranked: list[Result], audience: Audience, query: Query, bank: Bank
) -> list[Result]:
    """An observation and its sources never both appear."""
    above = tx.observations.built_on(result.memory.key for result in ranked)
    listed = [result.memory.key for result in ranked if result.memory.type == "observation"]
    sources = tx.observations.sources({*listed, *(key for keys in above.values() for key in keys)})
    seen = tx.memories.seen_by(audience, {*sources, *(key for keys in sources.values() for key in keys)})
    shown = {key: facts for key, facts in sources.items() if all(each in seen for each in (key, *facts))}
    preferred = (
        bank.config.recall_prefer_observations if query.prefer_observations is None else query.prefer_observations
    )
    results: list[Result] = []
    taken: set[int] = set()
    for result in ranked:
        key = result.memory.key
        if preferred or set(query.types) == {"observation"}:
            key = next((observation for observation in above.get(key, []) if observation in shown), key)
        facts = shown.get(key, [])
        if taken.isdisjoint([key, *facts]) and (facts or result.memory.type != "observation"):
            results.append(Result(seen.get(key, result.memory), result.score, tuple(seen[fact] for fact in facts)))
            taken.update([key, *facts])
    return results


def _reranked(services: Services, query: str, ranked: list[Result]) -> list[Result]:
    """Add the reranker's opinion to the first score. Used alone, it ranks worse."""
    reranker = services.models.reranker.get(services.model_wait) if ranked else None
    if reranker is None:
        return ranked
    logits = reranker.logits(query, [result.memory.text for result in ranked[:RERANKED]])
    rescored = []
    for result, logit in zip(ranked, logits, strict=False):
        added, first = RERANKER_WEIGHT * float(logit - logits.min()), result.score
        chance = float(1 / (1 + np.exp(-logit)))
        score = replace(first, final=first.final + added, added=[*first.added, added], reranker=chance)
        rescored.append(replace(result, score=score))
    return [*sorted(rescored, key=lambda result: -result.score.final), *ranked[RERANKED:]]


def _newest_first(tx: Transaction, ranked: list[Result]) -> list[Result]:
    """Of two memories that may contradict each other, the one said later takes the better place."""
    places = {result.memory.key: place for place, result in enumerate(ranked) if result.memory.kind}
    ranked = list(ranked)
    for item in tx.reviews.conflicts_among(places) if len(places) > 1 else []:
        better, worse = sorted((places[item.memory], places[item.other or item.memory]))
        first, second = ranked[better], ranked[worse]
        if (second.memory.last_said, second.memory.key) > (first.memory.last_said, first.memory.key):
            ranked[better], ranked[worse] = replace(second, score=first.score), replace(first, score=second.score)
            places |= {second.memory.key: better, first.memory.key: worse}
    return ranked


def _reaches(score: Score, floors: dict[str, float]) -> bool:
    return all(value >= floor for name, floor in floors.items() if (value := getattr(score, name)) is not None)


def _within_budget(ranked: list[Result], tokens: int) -> list[Result]:
    if tokens <= 0:
        return []
    chosen = []
    for result in ranked:
        if (cost := count_tokens(result.memory.text)) <= tokens:
            chosen.append(result)
            tokens -= cost
    return chosen or ranked[:1]


def _once_each(results: Iterable[Result]) -> list[Result]:
    first: dict[int, Result] = {}
    for result in results:
        first.setdefault(result.memory.key, result)
    return list(first.values())
