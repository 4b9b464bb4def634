"""Asking the judge how each new statement relates to existing memories. It runs outside any transaction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType

import numpy as np

from memsift.domain.bank import Bank
from memsift.domain.history import Ruling
from memsift.domain.memory import FACT_TYPES
from memsift.domain.statement import Relation
from memsift.models.judge import Claim, Judge, claims_of
from memsift.models.registry import Models, Vector
from memsift.recall.signals import best_rows
from memsift.retain.candidate import Candidate, Other
from memsift.retain.decide import REPLACES, SAME
from memsift.retain.neighbours import earlier_neighbours
from memsift.retain.personal import lift_personal
from memsift.services import Services
from memsift.store.index import Index, Probe, SearchFilter
from memsift.store.large.search import Search
from memsift.store.scorable import rarity
from memsift.store.store import Transaction
from memsift.store.terms import Field, hashed
from memsift.text.details import only_adds
from memsift.text.normalize import wording, wording_digest
from memsift.text.words import search_terms

BY_MEANING, BY_WORDS = 7, 5
SEARCHED_WHOLE, SEARCHED_BY_MEANING, SEARCHED_BY_WORDS = 2000, 40, 300  # In a large bank.
RULINGS_COMPARED = 3
READING_BUDGET = 24  # Pairs in one batch. It is there for bulk loads, which the entailment model would dominate.
_COMMIT_ATTEMPTS = 20


@dataclass(frozen=True, slots=True)
class _Counterpart:
    other: Other
    claim: Claim
    is_later: bool = False


@dataclass(frozen=True, slots=True)
class RulingsInForce:
    in_force: Sequence[Ruling] = ()
    vectors: Mapping[int, Vector | None] = field(default_factory=dict)

    @classmethod
    def of(cls, tx: Transaction, bank: Bank) -> "RulingsInForce":
        in_force = tx.rulings.in_force(bank.key)
        return cls(in_force, tx.rulings.vectors(bank.key) if in_force else {})


@dataclass(frozen=True, slots=True)
class _Stored:
    """What the store holds for a batch of candidates to be compared with."""

    bank: Bank
    rulings: RulingsInForce
    nearest: dict[int, list[_Counterpart]]

    @property
    def compared(self) -> tuple[object, ...]:
        """While this stays the same, so do the candidates' relations."""
        pairs = {(at, each.other, each.claim.text, each.is_later) for at, own in self.nearest.items() for each in own}
        return self.bank.generation, self.rulings.in_force, pairs


class _CachingJudge:
    """A judge that is asked about each pair once, so that comparing again costs only what is new."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._relations: dict[tuple[str, str, int | None], Relation] = {}

    def __call__(self, pairs: Sequence[tuple[Claim, Claim]], *, budget: int | None = None) -> list[Relation]:
        names = [(earlier.text, later.text, budget) for earlier, later in pairs]
        fresh = [at for at, name in enumerate(names) if name not in self._relations]
        judged = self._judge([pairs[at] for at in fresh], budget=budget)
        self._relations.update(zip([names[at] for at in fresh], judged, strict=True))
        return [self._relations[name] for name in names]


def compare(services: Services, bank_key: int, candidates: Sequence[Candidate], judge: Judge | None = None) -> None:
    """Fill in each candidate's relations."""
    caching = _CachingJudge(judge or services.judge)
    _choose_scopes(services, bank_key, candidates, caching)
    _compare(services, bank_key, candidates, caching)


def _compare(services: Services, bank_key: int, candidates: Sequence[Candidate], judge: Judge) -> None:
    if stored := _read(services, bank_key, candidates):
        _relate_to(stored, candidates, judge, services.models)


def _choose_scopes(services: Services, bank_key: int, candidates: Sequence[Candidate], judge: Judge) -> None:
    """Only memories of one scope are compared, so an unsure statement takes the scope of what it repeats or changes."""
    elsewhere = lift_personal(candidates, services.models)
    if copies := {place: replace(candidates[place], part=part) for place, part in elsewhere.items()}:
        _compare(services, bank_key, [*candidates, *copies.values()], judge)
    for place, copy in copies.items():
        if _follows_something(copy, place) and not _follows_something(candidates[place], place):
            candidates[place].part = copy.part


def _follows_something(candidate: Candidate, place: int) -> bool:
    """Whether it repeats or replaces a memory, a ruling, or a candidate before `place`."""
    earlier = (found for (kind, at), found in candidate.relations.items() if kind != "candidate" or at < place)
    return any(found.same >= SAME or found.replaces >= REPLACES for found in earlier if not found.is_guess)


def write_compared(
    services: Services,
    bank_key: int,
    candidates: Sequence[Candidate],
    judge: Judge,
    write: Callable[[Transaction, Bank], set[int]],
) -> set[int] | None:
    """Compare, then `write` in a transaction in which the relations still hold, and return what `write` does.

    No model runs under the bank's lock: if another write brought something new to compare, the lock is given up.
    None means that nothing was written, since the bank is gone or kept changing.
    """
    caching = _CachingJudge(judge)
    _choose_scopes(services, bank_key, candidates, caching)
    stored = _read(services, bank_key, candidates)
    for _ in range(_COMMIT_ATTEMPTS):
        if stored is None:
            break
        _relate_to(stored, candidates, caching, services.models)
        judged, stored = stored, _refreshed(services, stored, candidates)  # Most changes are found before the lock.
        if stored and stored.compared == judged.compared:
            with services.store.write(bank_key) as tx:
                if (stored := _refreshed(services, stored, candidates)) and stored.compared == judged.compared:
                    return write(tx, stored.bank)
    return None


def _refreshed(services: Services, stored: _Stored, candidates: Sequence[Candidate]) -> _Stored | None:
    with services.store.read() as tx:
        bank = tx.banks.get(stored.bank.key)
    if bank and (bank.generation, bank.revision) == (stored.bank.generation, stored.bank.revision):
        return replace(stored, bank=bank)
    return _read(services, stored.bank.key, candidates)


def _read(services: Services, bank_key: int, candidates: Sequence[Candidate]) -> _Stored | None:
    """None if the bank is gone."""
    labelled = {place: candidate for place, candidate in enumerate(candidates) if candidate.statement.kind}
    with services.store.read() as tx:
        bank = tx.banks.get(bank_key)
        if bank is None:
            return None
        rulings, rankings = RulingsInForce.of(tx, bank), nearest_stored(services, tx, bank, list(labelled.values()))
        nearest = {place: [*found, *labelled[place].named] for place, found in zip(labelled, rankings, strict=True)}
        keys = {key for found in nearest.values() for key in found}
        memories, vectors = tx.memories.by_key(keys), tx.memories.vectors(keys)
    counterparts = {
        place: [
            _Counterpart(("memory", key), Claim(memory.text, vectors[key]), memory.last_said > candidate.time)
            for key in dict.fromkeys(nearest[place])
            if (memory := memories.get(key))
        ]
        for place, candidate in labelled.items()
    }
    return _Stored(bank, rulings, counterparts)


def _relate_to(stored: _Stored, candidates: Sequence[Candidate], judge: Judge, models: Models) -> None:
    neighbours = dict(enumerate(earlier_neighbours(stored.bank, candidates)))
    relate(stored.bank, candidates, neighbours, stored.rulings, judge, models, stored.nearest, READING_BUDGET)


def relate(
    bank: Bank,
    candidates: Sequence[Candidate],
    neighbours: Mapping[int, Sequence[int]],
    rulings: RulingsInForce,
    judge: Judge,
    models: Models,
    stored: Mapping[int, Sequence[_Counterpart]] = MappingProxyType({}),
    budget: int | None = None,
) -> None:
    """Fill in the relations of the candidates whose `neighbours` are given, by place."""
    related, counterparts = [candidates[place] for place in neighbours], []
    for candidate, (place, earlier) in zip(related, neighbours.items(), strict=True):
        in_batch = [
            _Counterpart(("candidate", each), candidates[each].claim, candidates[each].time > candidate.time)
            for each in earlier
        ]
        ruled = [
            _Counterpart(("ruling", ruling.key), Claim(ruling.text, rulings.vectors[ruling.key]))
            for ruling in rulings.in_force
            if ruling.text and candidate.statement.kind and bank.same_scope(ruling, candidate)
        ]
        counterparts.append([*stored.get(place, ()), *in_batch, *_nearest(candidate, ruled, RULINGS_COMPARED)])
    _judge(judge, models, related, counterparts, budget)
    _match_digests(bank, related, rulings.in_force)


def nearest_stored(services: Services, tx: Transaction, bank: Bank, candidates: Sequence[Candidate]) -> list[list[int]]:
    """For each, the keys of the memories in its scope that are worth comparing with it."""
    if not candidates:
        return []
    index = services.indexes.of(tx, bank, services.settings.large_bank)
    return [_nearest_stored(index, bank, candidate) for candidate in candidates]


def _nearest_stored(index: Index, bank: Bank, candidate: Candidate) -> list[int]:
    """The nearest memories by meaning and by words. An old and a new value may share words but have distant vectors."""
    owners, tags = bank.audience(owner=candidate.owner), bank.isolating(candidate.tags)
    wanted = SearchFilter(audience=owners, types=FACT_TYPES, isolating_tags=tags, chunks=False)
    terms = hashed(Field.TEXT, set(search_terms(candidate.statement.text)))
    with index.search(wanted, Probe(candidate.vector, terms, _shortlist)) as (found, allowed, *_):
        cosines, comparable = found.cosines(candidate.vector)
        words = np.zeros(found.size, np.float32)
        for rows, worth, weights in found.bm25(terms, allowed):
            words[rows] += worth * weights
        # Of many versions of one fact, the one that holds now must not be crowded out.
        boost = np.where(found["is_valid"], np.float32(1.2), np.float32(1)) * allowed
        nearest = [*best_rows((cosines + 1) * comparable * boost, BY_MEANING), *best_rows(words * boost, BY_WORDS)]
        return list(dict.fromkeys(found["key"][nearest].tolist()))


def _shortlist(search: Search) -> None:
    if not search.take_all(SEARCHED_WHOLE):
        search.take_nearest(SEARCHED_BY_MEANING)
        rarities = {term: rarity(holders, search.rest.size) for term, holders in search.rest.holders.items()}
        search.take_holding(rarities, SEARCHED_BY_WORDS)


def _nearest(candidate: Candidate, counterparts: list[_Counterpart], count: int) -> list[_Counterpart]:
    return sorted(counterparts, key=lambda each: _similarity(candidate.claim, each.claim), reverse=True)[:count]


def _similarity(one: Claim, other: Claim) -> float:
    if one.vector and other.vector and one.vector.encoder == other.vector.encoder:
        return float(one.vector.values @ other.vector.values)
    shared = set(search_terms(one.text)) & set(search_terms(other.text))
    return len(shared) / (len(shared) + 2)


def _judge(
    judge: Judge,
    models: Models,
    candidates: Sequence[Candidate],
    counterparts: list[list[_Counterpart]],
    budget: int | None,
) -> None:
    asked, pairs = [], []
    for candidate, found in zip(candidates, counterparts, strict=True):
        candidate.relations, ours = {}, wording(candidate.statement.text)
        for counterpart in found:
            if candidate.statement.forgets:
                claims = claims_of([candidate.statement.text, counterpart.claim.text], models)
                candidate.relations[counterpart.other] = Relation(cosine=_similarity(*claims))
            elif wording(counterpart.claim.text) == ours:
                candidate.relations[counterpart.other] = Relation(same=1)
            else:
                asked.append((candidate, counterpart.other))
                pair = counterpart.claim, candidate.claim
                pairs.append(pair[::-1] if counterpart.is_later else pair)
    # A ruling must hold however busy the batch is.
    budget = None if any(kind == "ruling" for _, (kind, _) in asked) else budget
    relations = judge(pairs, budget=budget)
    # "The same" means that the later adds nothing. Where it only adds, the earlier may add nothing to it.
    fuller = [
        at
        for at, (earlier, later) in enumerate(pairs)
        if asked[at][1][0] != "ruling" and only_adds(later.text, earlier.text)
    ]
    for at, reverse in zip(fuller, judge([pairs[at][::-1] for at in fuller], budget=budget), strict=True):
        if not reverse.is_guess:
            relations[at] = replace(relations[at], same=max(relations[at].same, reverse.same - relations[at].replaces))
    for (candidate, other), relation in zip(asked, relations, strict=True):
        candidate.relations[other] = relation


def _match_digests(bank: Bank, candidates: Sequence[Candidate], rulings: Sequence[Ruling]) -> None:
    """Match candidates to rulings by hash, which works for a ruling without text and for a verbatim chunk."""
    for candidate in candidates if rulings else []:
        ours = wording_digest(candidate.statement.text, bank.salt)
        for ruling in rulings:
            if ruling.digest == ours and bank.same_scope(ruling, candidate):
                candidate.relations["ruling", ruling.key] = Relation(same=1)
