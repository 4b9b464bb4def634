"""The reasons for which a memory may answer a query. Each gives every row of an index a value from 0 to about 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from memsift.models.transformer import Floats
from memsift.recall.query import ParsedQuery
from memsift.store.scorable import NEVER, Mask, Rows, Scorable
from memsift.store.tables import microseconds
from memsift.store.terms import Field, hashed
from memsift.text.dates import DateMention
from memsift.text.words import is_identifier

DAY = 86_400 * 1_000_000

DATE_WORD_WEIGHT = 0.3
DAYS_TO_FADE = 3.0
FADED = 45 * DAY  # Further off, what a date adds is lost in rounding.
RAREST_WORDS = 12
HOP_SEEDS, COMMON_ENTITY = 3, 20
DAY_SEEDS = 5
FULL_LENGTH = 20
LONGEST_PAUSE = 30 * 60 * 1_000_000
REACH = {-1: 0.8, 1: 0.6, -2: 0.6, 2: 0.5}
"""How much a memory gets from the one this many places away. An answer follows its question, so earlier lends more."""
_MARGIN = max(REACH)
_LAST: "WeakKeyDictionary[Scorable, Timeline]" = WeakKeyDictionary()


def blank(index: Scorable) -> Floats:
    return np.zeros(index.size, np.float32)


@dataclass(frozen=True, slots=True)
class WordMatch:
    """BM25, as a share of what a memory holding every word of the query would get."""

    share: Floats
    each: list[tuple[Rows, Floats]]
    """What each of the rarest words adds to it, in the rows that hold that word."""


def words(index: Scorable, reading: ParsedQuery, allowed: Mask, field: Field) -> WordMatch:
    matches = zip(reading.terms, index.bm25(hashed(field, reading.terms), allowed), strict=True)
    found = [
        (rarity * (DATE_WORD_WEIGHT if term in reading.date_terms else 1), rows, weights)
        for term, (rows, rarity, weights) in matches
    ]
    whole = sum(worth for worth, _, _ in found)
    found = sorted((match for match in found if len(match[1])), key=lambda match: -match[0])
    share, each = blank(index), [(rows, worth / whole * weights) for worth, rows, weights in found]
    for rows, added in each:
        share[rows] += added
    return WordMatch(share, each[:RAREST_WORDS])


def identifiers(index: Scorable, reading: ParsedQuery, allowed: Mask) -> Floats:
    """The share of the query's identifiers that are there letter for letter."""
    wanted = [term for term in reading.terms if is_identifier(term) and term not in reading.date_terms]
    found = blank(index)
    for term in hashed(Field.TEXT, wanted):
        found[index.holding(term, allowed)] += 1 / len(wanted)
    return found


def speaker(index: Scorable, reading: ParsedQuery, allowed: Mask) -> Floats:
    """Said by someone whom the query names."""
    found = blank(index)
    for term in hashed(Field.SPEAKER, reading.terms):
        found[index.holding(term, allowed)] = 1
    return found


def dates(index: Scorable, mentions: Sequence[DateMention], allowed: Mask, *, when_said: bool) -> Floats:
    """Said, or about something that happened, in a period that the query names or in the days around it."""
    found = blank(index)
    if not mentions:
        return found
    said, first_said = index["said_at"], index["true_from"]
    for start, end in periods(mentions, first_said[allowed]):
        for begins, ends in [(index["occurred_start"], index["occurred_end"]), *([(said, said)] if when_said else [])]:
            is_near = (begins < end + FADED) & ((ends > start - FADED) | (begins > start - FADED))
            rows = np.flatnonzero(allowed & is_near)
            begins, ends = begins[rows], np.where(ends[rows] == NEVER, begins[rows], ends[rows])
            days_off = np.maximum(np.maximum(begins - end, start - ends), 0) / DAY
            # "This year" says little about one afternoon.
            precision = np.sqrt(np.minimum((end - start + DAY) / (np.abs(ends - begins) + DAY), 1))
            nearness = np.where(days_off > 0, 0.7 * np.exp(-days_off / DAYS_TO_FADE), 1)
            found[rows] = np.maximum(found[rows], precision * nearness)
    return found


def periods(mentions: Sequence[DateMention], times: NDArray[np.int64]) -> list[tuple[int, int]]:
    """The periods that the dates name. One with no year stands for each year of the bank, up to the last ten."""
    named = {(mention.start, mention.end) for mention in mentions[:8]}
    if yearless := [mention for mention in mentions[:8] if mention.yearless]:
        first, last = 1970 + np.array([times.min(), times.max()], "datetime64[us]").astype("datetime64[Y]").astype(int)
        years = range(max(first, last - 10), last + 1)
        named |= {found for mention in yearless for year in years if (found := mention.in_year(year))}
    return [(microseconds(start), microseconds(end)) for start, end in named]


def shared_entities(index: Scorable, scores: Floats, allowed: Mask) -> Floats:
    """One hop: names an entity that one of the best matches names. The rarer the entity, the more that says."""
    found = blank(index)
    for seed in best_rows(scores, HOP_SEEDS):
        for entity in index.entities(seed):
            rows = index.holding(entity, allowed)
            rows = rows[rows != seed]
            if 0 < len(rows) < COMMON_ENTITY:
                found[rows] = np.maximum(found[rows], scores[seed] / np.sqrt(len(rows)))
    return found


def same_day(index: Scorable, rows: NDArray[np.intp], scores: Floats) -> Floats:
    """For these rows only: said within a day or so of the best of them, since one event leaves several records."""
    seeds, times = best_rows(scores, DAY_SEEDS), index["true_from"][rows]
    nearness = np.exp(-np.abs(times - times[seeds, None]) / DAY)
    return np.asarray((scores[seeds] / scores.max(initial=1e-9)) ** 3 @ nearness, np.float32)


def substance(index: Scorable, rows: NDArray[np.intp]) -> Floats:
    """Score rows by length, since short remarks are near everything in meaning and answer nothing."""
    return np.asarray(np.minimum(np.log1p(index["length"][rows]) / np.log1p(FULL_LENGTH), 1), np.float32)


class Timeline:
    """Scores rows by what was said just before and after. A long pause, or another owner, ends a conversation."""

    def __init__(self, index: Scorable, allowed: Mask) -> None:
        self._by_time, self._allowed = index.by_time, allowed
        self._order = self._by_time[allowed[self._by_time]]
        self._places = np.zeros(index.size, np.int32)
        self._places[self._order] = np.arange(len(self._order))
        times, owners = index["true_from"][self._order], index["owner"][self._order]
        ends = (np.diff(times) > LONGEST_PAUSE) | (np.diff(owners) != 0) | index.gaps(self._order)
        conversation = np.cumsum(np.r_[False, ends])
        padded = np.pad(conversation, _MARGIN, constant_values=-1)
        self._shares = {
            distance: np.float32(weight) * (padded[_MARGIN - distance :][: len(conversation)] == conversation)
            for distance, weight in REACH.items()
        }
        """How much of its score each place lends to the one that has it at that distance."""

    @classmethod
    def of(cls, index: Scorable, allowed: Mask) -> "Timeline":
        """The timeline of these rows. The last is cached, since the next recall usually allows the same."""
        last = _LAST.get(index)
        if last is None or last._by_time is not index.by_time or not np.array_equal(last._allowed, allowed):
            last = _LAST[index] = cls(index, allowed)
        return last

    def lent(self, scores: Floats) -> Floats:
        """The most that each row gets from a neighbour."""
        ordered, best = scores[self._order], np.zeros(len(self._order) + 2 * _MARGIN, np.float32)
        for distance, shares in self._shares.items():
            takers = best[_MARGIN - distance :][: len(ordered)]
            np.maximum(takers, ordered * shares, out=takers)
        return self._by_row(best)

    def gained(self, words: Sequence[tuple[Rows, Floats]]) -> Floats:
        """For each word, how much more a row gets from a neighbour than it has itself; summed over the words."""
        width = len(self._order) + 2 * _MARGIN
        best = np.zeros(len(words) * width, np.float32)
        if words:
            places = self._places[np.concatenate([rows for rows, _ in words])]
            scores = np.concatenate([scores for _, scores in words], dtype=np.float32)
            givers = places + np.repeat(np.arange(len(words)) * width + _MARGIN, [len(rows) for rows, _ in words])
            for distance, shares in self._shares.items():
                takers = givers - distance
                best[takers] = np.maximum(best[takers], scores * shares[places])
            best[givers] = np.maximum(best[givers] - scores, 0)
        return self._by_row(best.reshape(-1, width).sum(axis=0))

    def _by_row(self, by_place: Floats) -> Floats:
        found = np.zeros(len(self._places), np.float32)
        found[self._order] = by_place[_MARGIN:-_MARGIN]
        return found


def best_rows(scores: Floats, count: int) -> NDArray[np.intp]:
    """The rows with the highest scores above zero, best first; of equals, the newer."""
    rows = np.flatnonzero(scores > 0)
    if len(rows) > count:
        rows = rows[np.argpartition(scores[rows], -count)[-count:]]
    return rows[np.lexsort((rows, scores[rows]))[::-1]]
