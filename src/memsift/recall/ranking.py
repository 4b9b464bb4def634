"""Choosing the memories to return, and ordering them by a weighted sum of signals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from memsift.domain.config import BankConfig
from memsift.models.transformer import Floats
from memsift.recall import signals
from memsift.recall.query import ParsedQuery
from memsift.recall.relevance import Match, probabilities
from memsift.store.scorable import Mask, Scorable

WEIGHTS = {
    "meaning": 0.6,
    "words": 0.6,
    "context": 0.4,
    "identifiers": 0.2,
    "speaker": 0.3,
    "date": 0.75,
    "words_nearby": 0.4,
    "neighbours": 0.35,
    "entities": 0.1,
    "same_day": 0.2,
    "substance": 0.25,
}
_OWN = ("meaning", "words", "context", "identifiers")
_BORROWED = ("words_nearby", "neighbours")

SEARCH_LENIENCY, SHARE_OF_BEST = 0.3, 0.4
"""A search needs one match with this share of `recall_min_relevance`, and keeps scores above this share of the best."""


@dataclass(frozen=True, slots=True)
class Score:
    final: float
    added: list[float]
    probability: float
    semantic: float | None = None
    keyword: float | None = None
    reranker: float | None = None

    @property
    def parts(self) -> dict[str, float]:
        """What each signal added. They sum to `final`."""
        return {name: value for name, value in zip((*WEIGHTS, "reranker"), self.added, strict=False) if value}


Ranking = Iterator[tuple[int, Score]]


def rank(
    index: Scorable, reading: ParsedQuery, allowed: Mask, config: BankConfig, depth: int, searched: Mask
) -> Ranking:
    """The keys of the memories that are likely to help, and of the best of those that are `searched`, best first."""
    if not allowed.any():
        return iter(())
    match = Match.of(index, reading, allowed, config)
    chances, least = probabilities(match, reading), config.recall_min_relevance
    shown = allowed & (chances >= least)
    searched = searched & allowed
    searched &= chances.max(where=searched, initial=0) >= SEARCH_LENIENCY * least
    if not (shown.any() or searched.any()):
        return iter(())
    parts = _parts(index, reading, match, allowed, config)
    rows = np.flatnonzero(shown | _near_the_best(index, parts, searched))
    added = np.array([part[rows] for part in parts.values()])
    same_day, substance = signals.same_day(index, rows, added.sum(axis=0)), signals.substance(index, rows)
    added = np.vstack([added, WEIGHTS["same_day"] * same_day, WEIGHTS["substance"] * substance])
    final = added.sum(axis=0)
    best = signals.best_rows(final, depth)
    rows = rows[best]
    details = (
        index["key"][rows],
        final[best],
        added.T[best],
        chances[rows],
        match.cosines[rows],
        match.in_text.share[rows],
    )
    return (
        (key, Score(score, each, chance, cosine or None, keyword or None))
        for key, score, each, chance, cosine, keyword in zip(*(column.tolist() for column in details), strict=True)
    )


def _parts(index: Scorable, reading: ParsedQuery, match: Match, allowed: Mask, config: BankConfig) -> dict[str, Floats]:
    best_words = max(match.words.max(), 0.1)
    values = {
        "meaning": _scaled(np.maximum(match.meaning, 0)),
        "words": match.in_text.share / best_words,
        "context": match.in_context.share / best_words,
        "identifiers": match.identifiers,
        "speaker": signals.speaker(index, reading, allowed),
        "date": match.date,
    }
    own = _scaled(sum((WEIGHTS[name] * values[name] for name in _OWN), signals.blank(index)))
    timeline = signals.Timeline.of(index, allowed)
    values["words_nearby"] = timeline.gained(match.in_text.each) / best_words
    values["neighbours"] = timeline.lent(own**2)
    values["entities"] = signals.shared_entities(index, own, allowed & config.enable_graph_retrieval)
    return {name: WEIGHTS[name] * value for name, value in values.items()}


def _near_the_best(index: Scorable, parts: dict[str, Floats], searched: Mask) -> Mask:
    """The searched rows that score near the best. Neighbours count only for chunks, as a statement stands alone."""
    claim = sum((parts[name] for name in _BORROWED), signals.blank(index)) * index["is_chunk"]
    for name in (name for name in parts if name not in _BORROWED):
        claim += parts[name]
    return np.asarray(searched & (claim > SHARE_OF_BEST * claim.max(where=searched, initial=0)))


def _scaled(scores: Floats) -> Floats:
    return scores / np.float32(max(scores.max(), 1e-9))
