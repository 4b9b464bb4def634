"""A recall's results: reading the ranked memories, adjusting their order, and fitting them to a budget of tokens."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

import numpy as np

from memsift.domain.bank import Audience, Bank
from memsift.domain.history import ReviewItem
from memsift.domain.memory import Memory
from memsift.recall.conflicts import open_conflicts
from memsift.recall.query import Query
from memsift.recall.ranking import Ranking, Score
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import count_tokens

SHORT_MEMORY = 16
_READ_AT_ONCE = 40

Reader = Callable[[Iterable[int]], dict[int, Memory]]
RERANKED, DISPUTED = 40, 3
_RERANKER_WEIGHT = 0.08


@dataclass(frozen=True, slots=True)
class Result:
    memory: Memory
    score: Score
    sources: tuple[Memory, ...] = ()
    """The facts under an observation."""


def read_enough(read: Reader, ranking: Ranking, tokens: float) -> list[Result]:
    """Read ranked memories until they fill the budget, since reading costs more than ranking."""
    ranked: list[Result] = []
    overflowed = False
    while scores := dict(islice(ranking, _READ_AT_ONCE)):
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


def within_budget(ranked: list[Result], tokens: int) -> list[Result]:
    if tokens <= 0:
        return []
    chosen = []
    for result in ranked:
        if (cost := count_tokens(result.memory.text)) <= tokens:
            chosen.append(result)
            tokens -= cost
    return chosen or ranked[:1]


def with_successors(
    tx: Transaction, ranked: list[Result], audience: Audience, query: Query, now: datetime
) -> list[Result]:
    """Put each superseded memory's successor in its place: "I moved to Lyon" shares no word with "where do I live"."""
    current = []
    for result in ranked:
        memory = tx.memories.last_of_chain(result.memory, audience)
        if memory and memory.state_at(now) == "valid" and memory.type in query.served_types:
            current.append(result if memory is result.memory else replace(result, memory=memory))
    return _once_each(current)


def with_observations(
    tx: Transaction, ranked: list[Result], audience: Audience, query: Query, bank: Bank, now: datetime
) -> list[Result]:
    """Choose between each observation and its sources, so that they never both appear."""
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
            holding = (each for each in above.get(key, []) if each in shown and seen[each].state_at(now) == "valid")
            key = next(holding, key)
        facts = shown.get(key, [])
        if taken.isdisjoint([key, *facts]) and (facts or result.memory.type != "observation"):
            results.append(Result(seen.get(key, result.memory), result.score, tuple(seen[fact] for fact in facts)))
            taken.update([key, *facts])
    return results


def reranked(services: Services, query: str, ranked: list[Result]) -> list[Result]:
    """Add the reranker's opinion to the first score. Used alone, it ranks worse."""
    reranker = services.models.reranker.get(services.model_wait) if ranked else None
    if reranker is None:
        return ranked
    logits = reranker.logits(query, [result.memory.text for result in ranked[:RERANKED]])
    rescored = []
    for result, logit in zip(ranked, logits, strict=False):
        added, first = _RERANKER_WEIGHT * float(logit - logits.min()), result.score
        chance = float(1 / (1 + np.exp(-logit)))
        score = replace(first, final=first.final + added, added=[*first.added, added], reranker=chance)
        rescored.append(replace(result, score=score))
    return [*sorted(rescored, key=lambda result: -result.score.final), *ranked[RERANKED:]]


def with_disputers(
    tx: Transaction, ranked: list[Result], audience: Audience, query: Query, now: datetime
) -> list[Result]:
    """Add the later memories that may contradict a ranked one, however poorly they fit the query."""
    best = {result.memory.key: result for result in ranked[:DISPUTED] if result.memory.kind}
    pairs = open_conflicts(tx, (result.memory for result in best.values()), audience, now)
    later = (replace(best[old.key], memory=new) for new, old in pairs if old.key in best)
    return _once_each([*ranked, *(result for result in later if result.memory.type in query.served_types)])


def newest_first(ranked: list[Result], conflicts: Iterable[ReviewItem]) -> list[Result]:
    """Of two memories that may contradict each other, the one said later takes the better place."""
    places = {result.memory.key: place for place, result in enumerate(ranked) if result.memory.kind}
    ranked = list(ranked)
    for item in conflicts:
        if item.memory not in places or item.other not in places:
            continue
        better, worse = sorted((places[item.memory], places[item.other]))
        first, second = ranked[better], ranked[worse]
        if (second.memory.last_said, second.memory.key) > (first.memory.last_said, first.memory.key):
            ranked[better], ranked[worse] = replace(second, score=first.score), replace(first, score=second.score)
            places |= {second.memory.key: better, first.memory.key: worse}
    return ranked


def _once_each(results: Iterable[Result]) -> list[Result]:
    first: dict[int, Result] = {}
    for result in results:
        first.setdefault(result.memory.key, result)
    return list(first.values())
