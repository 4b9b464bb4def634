"""The probability that a memory helps with a message."""

from dataclasses import dataclass

import numpy as np

from memsift.domain.config import BankConfig
from memsift.models.manifest import RELEVANCE
from memsift.models.transformer import Floats
from memsift.recall import signals
from memsift.recall.query import ParsedQuery
from memsift.store.scorable import Mask, Scorable
from memsift.store.terms import Field

RIVALS, SHARPNESS, STRONG, WORDS_AS_MEANING = 6, 12, 0.5, 0.15
DATE_LOG_ODDS = 1.0
"""What it adds that a memory is of the day that a message names. Alone, that is far from enough."""


@dataclass(frozen=True, slots=True)
class Match:
    """What each row of an index has in common with a query."""

    cosines: Floats
    meaning: Floats
    """The cosines on the default encoder's scale."""
    comparable: Mask
    in_text: signals.WordMatch
    in_context: signals.WordMatch
    identifiers: Floats
    date: Floats

    @classmethod
    def of(cls, index: Scorable, reading: ParsedQuery, allowed: Mask, config: BankConfig) -> "Match":
        cosines, comparable = index.cosines(reading.vector)
        searched = allowed if config.enable_text_search else ~index.everything()
        return cls(
            np.maximum(cosines, 0) * (allowed & comparable),
            reading.scale(cosines) * (allowed & comparable),
            comparable,
            signals.words(index, reading, searched, Field.TEXT),
            signals.words(index, reading, searched, Field.CONTEXT),
            signals.identifiers(index, reading, searched),
            signals.dates(index, reading.dates, allowed, when_said=reading.asks_when != "planned"),
        )

    @property
    def words(self) -> Floats:
        return np.asarray(np.maximum(self.in_text.share, np.minimum(self.in_text.share + self.in_context.share, 1)))

    def features(self) -> dict[str, Floats]:
        words = np.minimum(self.words, 1)
        return {
            "meaning": self.meaning,
            "words": words,
            "any_words": np.sqrt(words),
            "all_words": words**4,
            "identifiers": self.identifiers,
            "rivals": _rivals(np.asarray(self.meaning + WORDS_AS_MEANING * np.sqrt(words), np.float32)),
        }


def probabilities(match: Match, reading: ParsedQuery) -> Floats:
    if not reading.asks_anything:
        return np.zeros_like(match.meaning)
    features = match.features()
    log_odds = _log_odds(features, RELEVANCE.by_meaning)
    if not match.comparable.all():
        log_odds = np.where(match.comparable, log_odds, _log_odds(features, RELEVANCE.by_words))
    chances = 1 / (1 + np.exp(-(log_odds + DATE_LOG_ODDS * match.date)))
    if reading.is_identifiers:  # Then a near miss is a miss.
        chances *= match.words > 0
    # In "what did I tell you yesterday?", the date is all that is asked.
    return np.asarray(np.maximum(chances, match.date**4) if reading.asks_when else chances, np.float32)


def _rivals(nearness: Floats) -> Floats:
    """A soft maximum of the nearest few others. Of several that are about its subject, a message seldom needs all."""
    nearest = signals.best_rows(nearness, RIVALS)
    strengths = np.zeros(len(nearness))
    strengths[nearest] = np.exp(SHARPNESS * (nearness[nearest] - STRONG))
    return np.asarray(np.log1p(np.maximum(strengths.sum() - strengths, 0)), np.float32)


def _log_odds(features: dict[str, Floats], weights: dict[str, float]) -> Floats:
    return np.asarray(sum(weight * features.get(name, 1) for name, weight in weights.items()), np.float32)
