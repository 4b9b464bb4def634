"""One weighted score, and the cut below which a memory is not worth showing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from memsift.domain.config import BankConfig
from memsift.models.transformer import Floats
from memsift.recall import signals
from memsift.recall.query import Reading
from memsift.recall.timeline import Timeline
from memsift.store.scorable import Mask, Scorable
from memsift.store.terms import Field
from memsift.text.words import tokens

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
    "substance": 0.25,
}
_OWN = ("meaning", "words", "context", "identifiers")
_BORROWED = ("words_nearby", "neighbours")

SHARE_OF_BEST = 0.4
VAGUENESS = {0: 0.15, 1: 0.1, 2: 0.03}
"""A query with so few content words is fairly near everything, so it must come this much nearer."""
PLAIN_COURTESY = 0.85


@dataclass(frozen=True, slots=True)
class Score:
    final: float
    added: list[float]
    semantic: float | None = None
    keyword: float | None = None
    reranker: float | None = None

    @property
    def parts(self) -> dict[str, float]:
        """What each signal added. They sum to `final`."""
        return {name: value for name, value in zip((*WEIGHTS, "reranker"), self.added, strict=False) if value}


Ranking = Iterator[tuple[int, Score]]


def rank(index: Scorable, reading: Reading, allowed: Mask, config: BankConfig, depth: int) -> Ranking:
    """The keys of the best memories, best first. It is empty when not even the best is relevant."""
    if not allowed.any():
        return iter(())
    cosines, comparable = index.cosines(reading.vector)
    cosines = np.maximum(cosines, 0) * (allowed & comparable)
    searched = allowed if config.enable_text_search else ~index.everything()
    in_text, in_context = (signals.words(index, reading, searched, field) for field in (Field.TEXT, Field.CONTEXT))
    date = signals.dates(index, reading.dates, allowed)
    any_words = np.maximum(in_text.share, np.minimum(in_text.share + in_context.share, 1))
    if not _is_answerable(reading, cosines, any_words, date, comparable, config):
        return iter(())

    best_words = max(any_words.max(), 0.1)
    values = {
        "meaning": _scaled(cosines),
        "words": in_text.share / best_words,
        "context": in_context.share / best_words,
        "identifiers": signals.identifiers(index, reading, searched),
        "speaker": signals.speaker(index, reading, allowed),
        "date": date,
    }
    own = _scaled(sum((WEIGHTS[name] * values[name] for name in _OWN), signals.blank(index)))
    timeline = Timeline.of(index, allowed)
    values["words_nearby"] = timeline.gained(in_text.each) / best_words
    values["neighbours"] = timeline.lent(own**2)
    values["entities"] = signals.shared_entities(index, own, allowed & config.enable_graph_retrieval)
    parts = {name: WEIGHTS[name] * value for name, value in values.items()}
    shown = np.flatnonzero(allowed & _clears_the_cut(index, parts))
    added = np.array(
        [*(part[shown] for part in parts.values()), WEIGHTS["substance"] * signals.substance(index, shown)]
    )
    final = added.sum(axis=0)
    best = signals.best_rows(final, depth)
    rows = shown[best]
    details = (index["key"][rows], final[best], added.T[best], cosines[rows], in_text.share[rows])
    return (
        (key, Score(score, each, cosine or None, keyword or None))
        for key, score, each, cosine, keyword in zip(*(column.tolist() for column in details), strict=True)
    )


def _is_answerable(
    reading: Reading, cosines: Floats, words: Floats, date: Floats, comparable: Mask, config: BankConfig
) -> bool:
    """Unlike the score, this is not scaled to the best match, so it can say that nothing matches."""
    # The encoder takes many a short name for courtesy. A lone word that a memory holds gets the benefit of the doubt.
    is_name = reading.pleasantness < PLAIN_COURTESY and len(tokens(reading.text)) == 1 and words.any()
    courtesy = 0 if is_name else reading.pleasantness
    needed = max(config.recall_min_relevance + VAGUENESS.get(reading.content_words, 0), courtesy)
    # One shared word of several is usually chance, hence the square. With no vector, it is all there is to go on.
    relevance = np.where(comparable, cosines + 0.5 * words**2, np.sqrt(words)) + 0.3 * date
    return config.recall_min_relevance == 0 or bool(relevance.max() >= needed)


def _clears_the_cut(index: Scorable, parts: dict[str, Floats]) -> Mask:
    """A chunk may mean little without its neighbours. A statement stands alone, so they only help to place it."""
    claim = sum((parts[name] for name in _BORROWED), signals.blank(index)) * index.chunks()
    for name in (name for name in parts if name not in _BORROWED):
        claim += parts[name]
    return np.asarray(claim > SHARE_OF_BEST * claim.max())


def _scaled(scores: Floats) -> Floats:
    return scores / np.float32(max(scores.max(), 1e-9))
