"""One search of a large bank: it gathers candidates from the indexes, each time under the reader's filter."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa

from memsift.domain.bank import Bank
from memsift.models.registry import Vector
from memsift.store.large.clauses import Clause, clauses
from memsift.store.large.entries import COLUMNS, IndexRow, SearchTable, basis_of, entry_of, vector_text
from memsift.store.large.excerpt import COSINE, Excerpt, Found, Surroundings
from memsift.store.large.facets import EVERYTHING, NOTHING, Filter, word
from memsift.store.memories import Memories
from memsift.store.tables import memories

_LONGEST_BACKLOG = 5000
"""With more memories than this waiting for their entries, a bank is searched in memory until they have them."""
_SELECTIVE, _LEAST_DEPTH = 0.5, 0.35
_PLANNING = """
    SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 100;
    SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0
"""
_COSINE = "coalesce(-(vector <#> %(vector)s::halfvec), 'NaN')::real"
_PACKED = f"string_agg(record, ''), string_agg(terms, ''), string_agg(float4send({_COSINE}), '')"
# Written as a function and as sums, these cannot draw the planner away from the index that a query is meant for.
_IN_TIME = "expires_at + 0 > %(moment)s AND (%(now)s OR true_from + 0 <= %(moment)s AND true_until > %(moment)s)"
_PASSES = f"ts_match_vq(labels, %(filter)s::tsquery) AND {_IN_TIME}"


@dataclass(frozen=True, slots=True)
class Limits:
    filter: Filter
    moment: int = -(2**63)
    """What has expired by then is left out."""
    as_of: bool = False
    """So is what did not hold then."""

    def admit(self, entry: IndexRow) -> bool:
        held = not self.as_of or entry.true_from <= self.moment < entry.true_until
        return held and entry.expires_at > self.moment and self.filter.passes(entry.labels)


class LargeBank:
    """As one transaction sees it. What was written since its table caught up is read from the bank itself."""

    def __init__(self, connection: sa.Connection, table: SearchTable, bank: Bank) -> None:
        self.table, self._connection = table, connection
        self._has_lost_some = bank.removed_at_revision > table.revision
        is_behind = bank.revision > table.revision
        written = Memories(connection).written_since(bank.key, table.revision, COLUMNS) if is_behind else []
        self.backlog = [entry_of(row, bank, table.encoder) for rows in written for row in rows]
        connection.exec_driver_sql(_PLANNING)

    def query(self, statement: str, **values: object) -> list[Any]:
        """Straight to the driver, which can fetch bytes without spelling them out."""
        driver: Any = self._connection.connection.driver_connection
        return list(driver.execute(statement, values, binary=True, prepare=False))

    def counts(self, labels: Collection[str]) -> dict[str, int]:
        found = self.query(f"SELECT * FROM {self.table.counts} WHERE label = ANY(%(labels)s)", labels=list(labels))
        return dict.fromkeys(labels, 0) | dict(found)

    def deleted(self, found: Iterable[Found]) -> set[int]:
        keys = {key for each in found for key in each.keys.tolist()} if self._has_lost_some else set()
        left = self.query("SELECT key FROM memories WHERE key = ANY(%(keys)s)", keys=list(keys)) if keys else []
        return keys - {key for (key,) in left}

    def years(self) -> list[int]:
        """When the first and the last memory were said."""
        return list(self.query(f"SELECT min(true_from), max(true_from) FROM {self.table.entries}")[0])


class LargeBanks:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def open(self, bank: Bank, least: int) -> LargeBank | None:
        """None for a bank that is to be searched in memory."""
        if self._connection.dialect.name != "postgresql":
            return None
        wanted = "SELECT * FROM search_tables WHERE bank = %s AND size >= %s"
        row = self._connection.exec_driver_sql(wanted, (bank.key, least)).first()
        if row is None or (table := SearchTable(*row)).basis != basis_of(bank):
            return None
        waiting = sa.select(memories.c.key).where(memories.c.bank == bank.key, memories.c.revision > table.revision)
        if bank.revision > table.revision and self._connection.scalar(waiting.offset(_LONGEST_BACKLOG).limit(1)):
            return None
        return LargeBank(self._connection, table, bank)


class Search:
    def __init__(self, bank: LargeBank, limits: Limits, vector: Vector | None, terms: Iterable[int]) -> None:
        self._bank, self._limits, self._entries = bank, limits, bank.table.entries
        self._vector = vector.values if vector and vector.encoder == bank.table.encoder else None
        self._text = None if self._vector is None else vector_text(self._vector)
        self._shares: dict[str, float] = {}
        words = {term: word(term) for term in terms}
        counts = self._count({*words.values(), *limits.filter.labels()})
        self.rest = Surroundings(bank.table.size, bank.table.length, {t: counts[w] for t, w in words.items()})
        self._is_whole = False
        self._fresh = [entry for entry in bank.backlog if limits.admit(entry)]
        self._found: list[Found] = []

    def take_all(self, most: int, within: Filter = EVERYTHING) -> bool:
        """Every entry that passes, unless there are more than `most`."""
        wanted = self._narrowed(within)
        if wanted.share(self._shares) * self.rest.size > most:
            return False
        found = self._fetch(f"labels @@ %(filter)s::tsquery AND {_IN_TIME} LIMIT {most + 1}", wanted)
        self._is_whole |= len(found.keys) <= most and within is EVERYTHING
        return len(found.keys) <= most

    def take_nearest(self, count: int, within: Filter = EVERYTHING) -> None:
        """The graph gives up on a filter that nothing near the vector passes. Then all that pass are compared."""
        if self._vector is None:
            return
        wanted, distance = self._narrowed(within), "vector <#> %(vector)s::halfvec"
        # Under a filter each one found costs more steps, and the best lie nearer the top.
        count = math.ceil(count * max(math.sqrt(wanted.share(self._shares)), _LEAST_DEPTH))
        if len(self._fetch(f"{_PASSES} ORDER BY {distance} LIMIT {count}", wanted).keys) < count:
            self._fetch(f"labels @@ %(filter)s::tsquery AND {_IN_TIME} ORDER BY ({distance}) + 0 LIMIT {count}", wanted)

    def take_holding(self, weights: Mapping[int, float], budget: int, within: Filter = EVERYTHING) -> None:
        """About `budget` entries, those whose terms weigh most."""
        wanted = self._narrowed(within)
        shares, share = {term: self._shares[word(term)] for term in weights}, wanted.share(self._shares)
        asked = clauses(weights, shares, share * self.rest.size, budget)
        # Words that go together are found far more often than chance says, so a clause that overflows is narrowed.
        for clause in self._look_up(asked, wanted, budget):
            others = {term: weight for term, weight in weights.items() if term not in clause}
            self._look_up([clause | more for more in clauses(others, shares, 4 * budget, budget)], wanted, budget)

    def take_around(self, rows: Iterable[tuple[int, int]], reach: int, pause: int) -> None:
        """What was said up to `reach` places before and after each memory, given by its time and key."""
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
        """Every mention of those of the entities that have no more than `most`."""
        counts = self._count({word(entity) for entity in entities})
        self.rest.entities = {entity for entity in entities if counts[word(entity)] <= most}
        self._look_up([Clause([entity]) for entity in self.rest.entities], self._narrowed(), most)

    def take_keys(self, keys: Collection[int]) -> None:
        self._fetch(f"key = ANY(%(keys)s::bigint[]) AND {_PASSES}", self._narrowed(), keys=list(keys))

    def has_any(self, within: Filter) -> bool:
        if any(within.passes(entry.labels) for entry in self._fresh):
            return True
        statement = f"SELECT FROM {self._entries} WHERE labels @@ %(filter)s::tsquery AND {_IN_TIME} LIMIT 1"
        return (wanted := self._narrowed(within)) != NOTHING and bool(self._query(statement, wanted))

    def excerpt(self) -> Excerpt:
        ours = self._vector
        cosines = [np.nan if ours is None or each.vector is None else each.vector @ ours for each in self._fresh]
        records, terms = (b"".join(getattr(each, name) for each in self._fresh) for name in ("record", "terms"))
        fresh = Found(records, terms, np.array(cosines, COSINE).tobytes())
        barred = {entry.key for entry in self._bank.backlog} - {entry.key for entry in self._fresh}
        gone = barred | self._bank.deleted(self._found)
        return Excerpt([fresh, *self._found], gone, None if self._is_whole else self.rest)

    def _count(self, labels: set[str]) -> dict[str, int]:
        counts = self._bank.counts(labels) if labels else {}
        self._shares |= {label: count / self._bank.table.size for label, count in counts.items()}
        return counts

    def _narrowed(self, within: Filter = EVERYTHING) -> Filter:
        self._count(within.labels() - self._shares.keys())
        return (self._limits.filter & within).simplified(self._shares)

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
        limits = {"filter": wanted.tsquery(), "moment": self._limits.moment, "now": not self._limits.as_of}
        return self._bank.query(statement, vector=self._text, **limits, **values)
