"""One weighted score, and the cut below which a memory is not worth showing."""

from dataclasses import dataclass

import numpy as np

from memsift.domain.config import BankConfig
from memsift.inference.transformer import Floats
from memsift.recall import signals
from memsift.recall.query import Reading
from memsift.store.index import BankIndex, Mask
from memsift.store.terms import Field

WEIGHTS = {
    "meaning": 0.5,
    "words": 0.5,
    "context": 0.2,
    "identifiers": 0.15,
    "neighbours": 0.45,
    "entities": 0.1,
    "speaker": 0.25,
    "date": 0.5,
    "substance": 0.2,
}
REACH = ((-1, 1.0), (1, 0.7), (-2, 0.7), (2, 0.6))
"""An answer follows its question, so a match lends more to what comes after it."""

SHARE_OF_BEST = 0.5
WORDS_IN_RELEVANCE, DATE_IN_RELEVANCE = 0.6, 0.3


@dataclass(frozen=True, slots=True)
class Score:
    final: float
    parts: dict[str, float]
    """What each signal added. They sum to `final`."""
    semantic: float | None = None
    keyword: float | None = None
    reranker: float | None = None


def rank(index: BankIndex, reading: Reading, allowed: Mask, config: BankConfig, depth: int) -> dict[int, Score]:
    """The keys of the best memories, best first. It is empty when not even the best is relevant."""
    if not allowed.any():
        return {}
    cosines, comparable = index.cosines(reading.vector)
    cosines = np.maximum(cosines, 0) * (allowed & comparable)
    searched = allowed if config.enable_text_search else ~index.everything()
    words, context = (signals.words(index, reading, searched, field) for field in (Field.TEXT, Field.CONTEXT))
    date = signals.dates(index, reading.dates, allowed)

    # Unlike the score, relevance is not scaled to the best match, so it can say that nothing matches.
    any_words = np.maximum(words, context)
    by_words_alone = np.where(any_words > 0, config.recall_min_relevance * (0.75 + any_words), 0)
    relevance = np.where(comparable, cosines + WORDS_IN_RELEVANCE * any_words, by_words_alone)
    if (relevance + DATE_IN_RELEVANCE * date).max() < config.recall_min_relevance:
        return {}

    values = {
        "meaning": _scaled(cosines),
        "words": words / max(any_words.max(), 0.1),
        "context": context / max(any_words.max(), 0.1),
        "identifiers": signals.identifiers(index, reading, searched),
    }
    own = _scaled(sum((WEIGHTS[name] * value for name, value in values.items()), signals.blank(index)))
    values["neighbours"] = signals.neighbours(index, own, allowed, REACH) * index.has_label("kind", None)
    if config.enable_graph_retrieval:
        values["entities"] = signals.shared_entities(index, own, allowed)
    values |= {"speaker": signals.speaker(index, reading, allowed), "date": date}
    matched = sum(values.values(), signals.blank(index)) > 0
    values["substance"] = signals.substance(index) * matched
    parts = np.array([WEIGHTS[name] * value for name, value in values.items()])
    final = parts.sum(axis=0) * allowed
    rows = signals.best_rows(final * (final >= SHARE_OF_BEST * final.max()), depth)
    details = (index["key"], final, parts.T, cosines, words)
    return {
        key: Score(score, {n: v for n, v in zip(values, added, strict=True) if v}, cosine or None, keyword or None)
        for key, score, added, cosine, keyword in zip(*(column[rows].tolist() for column in details), strict=True)
    }


def _scaled(scores: Floats) -> Floats:
    return scores / np.float32(max(scores.max(), 1e-9))
