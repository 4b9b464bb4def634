"""Shortlisting memories in a bank that is too large to score whole: the likeliest by each signal."""

from collections.abc import Collection

import numpy as np

from memsift.domain.config import BankConfig
from memsift.recall import signals
from memsift.recall.query import ParsedQuery
from memsift.recall.ranking import WEIGHTS, rank
from memsift.recall.signals import LONGEST_PAUSE, REACH
from memsift.store.index import Probe
from memsift.store.large import facets
from memsift.store.large.facets import EVERYTHING, NOTHING, Filter
from memsift.store.large.search import Search
from memsift.store.scorable import rarity
from memsift.store.terms import Field, hashed

WHOLE, WHOLE_PERIOD = 5000, 2000
"""A filter, or a date, that leaves no more memories than this has them all scored."""
BY_MEANING, BY_WORDS = 150, 2500
WITH_NEIGHBOURS = 200
_SEARCHED = (Field.TEXT, Field.CONTEXT, Field.SPEAKER)


def probe_for(reading: ParsedQuery, config: BankConfig, keys: Collection[int] = ()) -> Probe:
    """What to ask an index for. The memories with these `keys` are fetched however unlikely they are."""
    terms = [term for field in _SEARCHED for term in hashed(field, reading.terms)]
    return Probe(reading.vector, terms, lambda search: _shortlist(search, reading, config, keys))


def _shortlist(search: Search, reading: ParsedQuery, config: BankConfig, keys: Collection[int]) -> None:
    if search.take_all(WHOLE):
        return
    weights = _weights(search, reading) if config.enable_text_search else {}
    _take_likeliest(search, weights, EVERYTHING)
    if reading.dates and not search.take_all(WHOLE_PERIOD, dated := _dated(search, reading)):
        _take_likeliest(search, weights, dated)
    _take_related(search, reading, config)
    if keys:
        search.take_keys(keys)


def _take_likeliest(search: Search, weights: dict[int, float], within: Filter) -> None:
    search.take_nearest(BY_MEANING, within)
    search.take_holding(weights, BY_WORDS, within)


def _weights(search: Search, reading: ParsedQuery) -> dict[int, float]:
    """Roughly what each term adds to the score of a memory that holds it."""
    holders = search.rest.holders
    weights: dict[int, float] = {}
    terms = [term for term in reading.terms if term not in reading.date_terms]
    for field, signal in ((Field.TEXT, "words"), (Field.CONTEXT, "context")):
        rarities = {term: rarity(holders[term], search.rest.size) for term in hashed(field, terms)}
        weights |= {term: WEIGHTS[signal] * value / sum(rarities.values()) for term, value in rarities.items()}
    for speaker, name in zip(hashed(Field.SPEAKER, terms), hashed(Field.TEXT, terms), strict=True):
        # A turn often begins with its speaker's name. The two are then one clue, not a rare coincidence.
        if holders[speaker]:
            weights[speaker] = WEIGHTS["speaker"] + (weights.pop(name) if 2 * holders[speaker] > holders[name] else 0)
    return weights


def _dated(search: Search, reading: ParsedQuery) -> Filter:
    margin, dated = int(signals.DAYS_TO_FADE * signals.DAY), NOTHING
    for start, end in signals.periods(reading.dates, np.array(search.years())):
        dated |= facets.during(start - margin, end + margin)
    return dated


def _take_related(search: Search, reading: ParsedQuery, config: BankConfig) -> None:
    """Fetch the neighbours of the best so far, and the memories that share their entities."""
    excerpt = search.excerpt()
    best = [
        key for key, _ in rank(excerpt, reading, excerpt.everything(), config, WITH_NEIGHBOURS, excerpt.everything())
    ]
    if not best:
        return
    rows = excerpt["key"].searchsorted(best)
    search.take_around(zip(excerpt["true_from"][rows].tolist(), best, strict=True), max(REACH), LONGEST_PAUSE)
    if config.enable_graph_retrieval:
        entities = {entity for row in rows[: 2 * signals.HOP_SEEDS] for entity in excerpt.all_entities(row).tolist()}
        search.take_naming(entities, signals.COMMON_ENTITY)
