"""One search of a large bank: it gathers candidates from the indexes, each time under the reader's filter."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsift.models.registry import Vector
from memsift.models.transformer import Floats
from memsift.store.index import Probe, SearchFilter
from memsift.store.large.entries import RECORD, IndexRow, SearchTable, vector_text
from memsift.store.large.facets import EVERYTHING, NOTHING, Facets, Filter, among, word
from memsift.store.large.search_tables import Backlog, SearchTables
from memsift.store.scorable import Mask, Rows, Scorable
from memsift.store.terms import TERM, Field, Terms, in_field

Clause = frozenset[int]
"""Terms that an entry must all hold."""

_MOST_TERMS, _LONGEST_CLAUSE, _MOST_CLAUSES = 8, 3, 24
_SELECTIVE, _LEAST_DEPTH = 0.5, 0.35
_BIG_ENDIAN_FLOAT = np.dtype(">f4")
_COSINE = "coalesce(-(vector <#> %(vector)s::halfvec), 'NaN')::real"
_PACKED = f"string_agg(record, ''), string_agg(terms, ''), string_agg(float4send({_COSINE}), '')"
# Written as a function and as sums, these cannot draw the planner away from the index that a query is meant for.
_IN_TIME = "expires_at + 0 > %(moment)s AND (%(now)s OR true_from + 0 <= %(moment)s AND true_until > %(moment)s)"
_PASSES = f"ts_match_vq(labels, %(filter)s::tsquery) AND {_IN_TIME}"


class Found(NamedTuple):
    """Entries, packed end to end. A cosine is NaN where there is no vector to compare."""

    records: bytes
    terms: bytes
    cosines: bytes

    @property
    def keys(self) -> NDArray[np.int64]:
        return np.frombuffer(self.records, RECORD)["key"]


@dataclass(slots=True)
class Surroundings:
    """What ranking must know of the rest of the bank."""

    size: int
    length: int
    holders: Mapping[int, int]
    """How many of the bank's memories hold each of the query's terms."""
    following: dict[int, int] = field(default_factory=dict)
    """The key of the memory said next, where that was looked up."""
    entities: set[int] = field(default_factory=set)
    """Those whose every mention was fetched."""


class Excerpt(Scorable):
    """The memories that a search found, as arrays."""

    def __init__(self, found: Sequence[Found], gone: Collection[int], rest: Surroundings | None) -> None:
        """Of an entry that was found twice, the first counts. With no `rest`, these are all that may be recalled."""
        packed = Found(*(b"".join(column) for column in zip(*found, strict=True)))
        records = np.frombuffer(packed.records, RECORD)
        keys, kept = np.unique(records["key"], return_index=True)
        kept = kept[~np.isin(keys, list(gone))]
        row_of = np.full(len(records), -1, np.int32)
        row_of[kept] = np.arange(len(kept))
        self.size, self._rest = len(kept), rest
        self._columns = {name: records[name][kept] for name in RECORD.names or ()}
        self._cosines = np.frombuffer(packed.cosines, _BIG_ENDIAN_FLOAT)[kept].astype(np.float32)
        self._terms, self._rows = np.frombuffer(packed.terms, TERM), np.repeat(row_of, records["terms"])

    @property
    def by_time(self) -> NDArray[np.intp]:
        return np.argsort(self["true_from"], kind="stable")

    def cosines(self, vector: Vector | None) -> tuple[Floats, Mask]:
        """The database has worked them out, for the vector that was searched for."""
        return np.nan_to_num(self._cosines), ~np.isnan(self._cosines)

    def holding(self, term: int, allowed: Mask) -> Rows:
        rows = self._rows[self._terms == term]
        rows = rows[rows >= 0]
        return np.asarray(rows[allowed[rows]])

    def entities(self, row: int) -> Terms:
        named = self.all_entities(row)
        return named if self._rest is None else named[np.isin(named, list(self._rest.entities))]

    def all_entities(self, row: int) -> Terms:
        held: Terms = self._terms[self._rows == row]
        return held[in_field(held, Field.ENTITY)]

    def gaps(self, order: NDArray[np.intp]) -> Mask | bool:
        if self._rest is None:
            return False
        following = np.zeros(self.size, np.int64)
        known = np.flatnonzero(np.isin(self["key"], list(self._rest.following)))
        following[known] = [self._rest.following[key] for key in self["key"][known].tolist()]
        return np.asarray(following[order[:-1]] != self["key"][order[1:]])

    def _extent(self, allowed: Mask) -> tuple[int, float]:
        return (self._rest.size, self._rest.length) if self._rest else super()._extent(allowed)

    def _holders(self, term: int, rows: Rows) -> int:
        return max(self._rest.holders.get(term, 0) if self._rest else 0, len(rows))


class Search:
    def __init__(
        self, tables: SearchTables, table: SearchTable, backlog: Backlog, wanted: SearchFilter, probe: Probe
    ) -> None:
        self._has_removals = backlog.has_removals
        self._tables, self._table, self._entries, self._wanted = tables, table, table.entries, wanted
        self._filter: Filter = wanted.matching(Facets())
        self._vector = probe.vector.values if probe.vector and probe.vector.encoder == table.encoder else None
        self._text = None if self._vector is None else vector_text(self._vector)
        self._shares: dict[str, float] = {}
        words = {term: word(term) for term in probe.terms}
        counts = self._count({*words.values(), *self._filter.labels()})
        self.rest = Surroundings(table.size, table.length, {t: counts[w] for t, w in words.items()})
        self._is_whole = False
        self._fresh = [entry for entry in backlog.entries if self._admits(entry)]
        self._barred = {entry.key for entry in backlog.entries} - {entry.key for entry in self._fresh}
        self._found: list[Found] = []

    def take_all(self, most: int, within: Filter = EVERYTHING) -> bool:
        """Fetch every entry that passes. False if there are more than `most`."""
        wanted = self._narrowed(within)
        if wanted.share(self._shares) * self.rest.size > most:
            return False
        found = self._fetch(f"labels @@ %(filter)s::tsquery AND {_IN_TIME} LIMIT {most + 1}", wanted)
        self._is_whole |= len(found.keys) <= most and within is EVERYTHING
        return len(found.keys) <= most

    def take_nearest(self, count: int, within: Filter = EVERYTHING) -> None:
        """Fetch the nearest in meaning. If HNSW finds too few under the filter, all that pass are compared."""
        if self._vector is None:
            return
        wanted, distance = self._narrowed(within), "vector <#> %(vector)s::halfvec"
        # Under a filter each one found costs more steps, and the best lie nearer the top.
        count = math.ceil(count * max(math.sqrt(wanted.share(self._shares)), _LEAST_DEPTH))
        if len(self._fetch(f"{_PASSES} ORDER BY {distance} LIMIT {count}", wanted).keys) < count:
            self._fetch(f"labels @@ %(filter)s::tsquery AND {_IN_TIME} ORDER BY ({distance}) + 0 LIMIT {count}", wanted)

    def take_holding(self, weights: Mapping[int, float], budget: int, within: Filter = EVERYTHING) -> None:
        """Fetch about `budget` entries, those whose terms weigh most."""
        wanted = self._narrowed(within)
        shares, share = {term: self._shares[word(term)] for term in weights}, wanted.share(self._shares)
        asked = _clauses(weights, shares, share * self.rest.size, budget)
        # Words that go together are found far more often than chance says, so a clause that overflows is narrowed.
        for clause in self._look_up(asked, wanted, budget):
            others = {term: weight for term, weight in weights.items() if term not in clause}
            self._look_up([clause | more for more in _clauses(others, shares, 4 * budget, budget)], wanted, budget)

    def take_around(self, rows: Iterable[tuple[int, int]], reach: int, pause: int) -> None:
        """Fetch what was said up to `reach` places before and after each memory, given by its time and key."""
        beside = f"""
            (SELECT * FROM {self._entries} WHERE (true_from, key) {{0}} (seed.time, seed.key)
                AND true_from BETWEEN seed.time - {reach * pause} AND seed.time + {reach * pause} AND {_PASSES}
            ORDER BY true_from {{1}}, key {{1}} LIMIT {reach})
        """
        statement = f"""
            SELECT seed.time, seed.key, array_agg(ARRAY[true_from, near.key]), {_PACKED}
            FROM unnest(%(times)s::bigint[], %(keys)s::bigint[]) AS seed (time, key),
                LATERAL ({beside.format("<", "DESC")} UNION ALL {beside.format(">", "ASC")}) AS near
            GROUP BY seed.time, seed.key
        """
        times, keys = zip(*rows, strict=True)
        for time, key, near, *packed in self._query(statement, self._narrowed(), times=list(times), keys=list(keys)):
            self.rest.following.update(pairwise(key for _, key in sorted([[time, key], *near])))
            self._found.append(Found(*packed))

    def take_naming(self, entities: Collection[int], most: int) -> None:
        """Fetch every mention of those of the entities that have no more than `most`."""
        counts = self._count({word(entity) for entity in entities})
        self.rest.entities = {entity for entity in entities if counts[word(entity)] <= most}
        self._look_up([Clause([entity]) for entity in self.rest.entities], self._narrowed(), most)

    def take_keys(self, keys: Collection[int]) -> None:
        self._fetch(f"key = ANY(%(keys)s::bigint[]) AND {_PASSES}", self._narrowed(), keys=list(keys))

    def has_type(self, name: str) -> bool:
        within = among("type", [name])
        if any(within.passes(entry.labels) for entry in self._fresh):
            return True
        statement = f"SELECT FROM {self._entries} WHERE labels @@ %(filter)s::tsquery AND {_IN_TIME} LIMIT 1"
        return (wanted := self._narrowed(within)) != NOTHING and bool(self._query(statement, wanted))

    def excerpt(self) -> Excerpt:
        ours = self._vector
        cosines = [np.nan if ours is None or each.vector is None else each.vector @ ours for each in self._fresh]
        records, terms = (b"".join(getattr(each, name) for each in self._fresh) for name in ("record", "terms"))
        fresh = Found(records, terms, np.array(cosines, _BIG_ENDIAN_FLOAT).tobytes())
        gone = self._barred | self._deleted()
        return Excerpt([fresh, *self._found], gone, None if self._is_whole else self.rest)

    def years(self) -> list[int]:
        """When the first and the last memory were said."""
        return list(self._tables.query(f"SELECT min(true_from), max(true_from) FROM {self._entries}")[0])

    def _admits(self, entry: IndexRow) -> bool:
        moment = self._wanted.moment
        held = not self._wanted.as_of or entry.true_from <= moment < entry.true_until
        return held and entry.expires_at > moment and self._filter.passes(entry.labels)

    def _deleted(self) -> set[int]:
        keys = {key for each in self._found for key in each.keys.tolist()} if self._has_removals else set()
        left = self._tables.query("SELECT key FROM memories WHERE key = ANY(%(keys)s)", keys=list(keys)) if keys else []
        return keys - {key for (key,) in left}

    def _count(self, labels: set[str]) -> dict[str, int]:
        statement = f"SELECT * FROM {self._table.counts} WHERE label = ANY(%(labels)s)"
        counts = dict.fromkeys(labels, 0) | dict(self._tables.query(statement, labels=list(labels)) if labels else [])
        self._shares |= {label: count / self._table.size for label, count in counts.items()}
        return counts

    def _narrowed(self, within: Filter = EVERYTHING) -> Filter:
        self._count(within.labels() - self._shares.keys())
        return (self._filter & within).simplified(self._shares)

    def _look_up(self, asked: Sequence[Clause], wanted: Filter, most: int) -> list[Clause]:
        """Fetch up to `most` entries for each clause, and return the clauses that have more."""
        narrowing = wanted if wanted.share(self._shares) < _SELECTIVE else EVERYTHING
        queries = [(Filter("and", tuple(map(word, clause))) & narrowing).tsquery() for clause in asked]
        statement = f"""
            SELECT place, packed.* FROM unnest(%(queries)s::text[]::tsquery[]) WITH ORDINALITY AS asked (query, place),
                LATERAL (
                    SELECT {_PACKED}
                    FROM (SELECT * FROM {self._entries} WHERE labels @@ query AND {_PASSES} LIMIT {most}) _
                    HAVING count(*) > 0
                ) AS packed
        """
        rows = self._query(statement, wanted, queries=queries) if asked else []
        found = {asked[place - 1]: Found(*packed) for place, *packed in rows}
        self._found += found.values()
        return [clause for clause, each in found.items() if len(each.keys) == most]

    def _fetch(self, condition: str, wanted: Filter, **values: object) -> Found:
        statement = f"SELECT {_PACKED} FROM (SELECT * FROM {self._entries} WHERE {condition}) _"
        [packed] = self._query(statement, wanted, **values)
        self._found.append(Found(*(value or b"" for value in packed)))
        return self._found[-1]

    def _query(self, statement: str, wanted: Filter, **values: object) -> list[Any]:
        limits = {"filter": wanted.tsquery(), "moment": self._wanted.moment, "now": not self._wanted.as_of}
        return self._tables.query(statement, vector=self._text, **limits, **values)


def _clauses(weights: Mapping[int, float], shares: Mapping[int, float], size: float, budget: int) -> list[Clause]:
    """The weightiest combinations of terms that fetch at most `budget` of `size`. One common term would fetch more."""
    terms = sorted((term for term in weights if shares[term]), key=lambda term: -weights[term])[:_MOST_TERMS]
    possible = [Clause(each) for length in range(_LONGEST_CLAUSE) for each in combinations(terms, length + 1)]
    chosen: dict[Clause, float] = {}
    for clause in sorted(possible, key=lambda clause: -sum(weights[term] for term in clause)):
        wider = {other: count for other, count in chosen.items() if not clause < other}
        wider[clause] = size * math.prod(shares[term] for term in clause)
        if sum(wider.values()) <= budget or not chosen:
            chosen = wider
    return sorted(chosen, key=lambda clause: -chosen[clause])[:_MOST_CLAUSES]
