"""Reconciling's slow half, outside any transaction: how each new statement bears on what is already there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np

from memsift.domain.bank import Bank
from memsift.domain.history import Ruling
from memsift.domain.memory import FACT_TYPES
from memsift.domain.source import Part, Passage
from memsift.domain.statement import Relation, Statement
from memsift.models.judge import Claim, relations
from memsift.models.registry import Vector
from memsift.recall.signals import best_rows
from memsift.services import Services
from memsift.store.index import BankIndex
from memsift.store.large import facets
from memsift.store.large.search import LargeBank, Limits, Search
from memsift.store.scorable import Mask, Scorable, rarity
from memsift.store.terms import Field, hashed
from memsift.text.normalize import wording, wording_digest
from memsift.text.words import search_terms

BY_MEANING, BY_WORDS = 7, 5
SEARCHED_WHOLE, SEARCHED_BY_MEANING, SEARCHED_BY_WORDS = 2000, 40, 300  # In a large bank.
RULINGS_COMPARED = 3
READING_BUDGET = 24  # Pairs in one batch. It is there for bulk loads, which the entailment model would dominate.
LONGEST_CONFIRMATION = 4  # In search terms.
_COMMIT_ATTEMPTS = 3

Other = tuple[Literal["memory", "proposal", "ruling"], int]
"""A memory's key, the place of an earlier proposal of the same batch, or a ruling's key."""


@dataclass(slots=True, kw_only=True)
class Candidate:
    statement: Statement
    sentence: str
    passage: Passage
    part: Part
    said_at: datetime | None
    vector: Vector | None = None
    relations: dict[Other, Relation] = field(default_factory=dict)
    """Each of the later on the earlier, whichever of the two this one is."""

    @property
    def time(self) -> datetime:
        return self.said_at or self.passage.recorded_at

    @property
    def owner(self) -> str:
        return self.part.owner

    @property
    def tags(self) -> list[str]:
        return self.part.tags

    @property
    def claim(self) -> Claim:
        return Claim(self.statement.text, self.vector)


@dataclass(frozen=True, slots=True)
class _Counterpart:
    other: Other
    claim: Claim
    is_later: bool = False


def compare(services: Services, bank_key: int, proposals: Sequence[Candidate]) -> int:
    """Fill in each proposal's relations, and return the bank's revision at which they hold."""
    candidates: list[list[_Counterpart]] = [[] for _ in proposals]
    labelled = {place: proposal for place, proposal in enumerate(proposals) if proposal.statement.kind}
    with services.store.read() as tx:
        bank = tx.banks.get(bank_key)
        if bank is None:
            return 0
        rulings = tx.rulings.in_force(bank.key)
        ruled_vectors = tx.rulings.vectors(bank.key) if rulings else {}
        nearest = {}
        if labelled and (large := tx.large_banks.open(bank, services.settings.large_bank)):
            nearest = {place: _nearest_in_large(large, bank, proposal) for place, proposal in labelled.items()}
        elif labelled:
            with services.indexes.open(tx, bank) as index:
                nearest = {place: _nearest_in_index(index, bank, proposal) for place, proposal in labelled.items()}
        keys = {key for found in nearest.values() for key in found}
        stored, vectors = tx.memories.by_key(keys), tx.memories.vectors(keys)
    terms = {place: frozenset(search_terms(proposal.statement.text)) for place, proposal in labelled.items()}
    for place, proposal in labelled.items():
        known = [
            _Counterpart(("memory", key), Claim(memory.text, vectors[key]), memory.last_said > proposal.time)
            for key in nearest[place]
            if (memory := stored.get(key))
        ]
        in_batch = [
            _Counterpart(("proposal", earlier), other.claim, other.time > proposal.time)
            for earlier, other in labelled.items()
            if earlier < place and bank.same_scope(other, proposal)
        ]
        overlaps = [len(terms[place] & terms[each.other[1]]) / len(terms[place] | {""}) for each in in_batch]
        ruled = [
            _Counterpart(("ruling", ruling.key), Claim(ruling.text, ruled_vectors[ruling.key]))
            for ruling in rulings
            if ruling.text and bank.same_scope(ruling, proposal)
        ]
        by_words = [in_batch[row] for row in best_rows(np.array(overlaps, np.float32), BY_WORDS - 2)]
        found = [
            *known,
            *by_words,
            *_nearest(proposal, in_batch, BY_MEANING - 3),
            *_nearest(proposal, ruled, RULINGS_COMPARED),
        ]
        candidates[place] = list({each.other: each for each in found}.values())
    _judge(services, proposals, candidates)
    _match_digests(bank, proposals, rulings)
    return bank.revision


def until_committed(services: Services, commit: Callable[[], bool]) -> None:
    """`commit` compares and then writes, and returns False if the bank's memories changed in between."""
    if not any(commit() for _ in range(_COMMIT_ATTEMPTS - 1)):
        with services.store.paused():  # The bank keeps changing, so let the others wait this once.
            commit()


def _nearest_in_index(index: BankIndex, bank: Bank, proposal: Candidate) -> list[int]:
    allowed = index["live"] & index.among("type", FACT_TYPES) & ~index.chunks()
    allowed &= index.among("owner", bank.ids_of(proposal.owner)) & index.among("scope", [bank.isolating(proposal.tags)])
    return _nearest_stored(index, allowed, proposal)


def _nearest_in_large(large: LargeBank, bank: Bank, proposal: Candidate) -> list[int]:
    wanted = facets.among("type", FACT_TYPES) & ~facets.among("kind", [None])
    wanted &= facets.among("owner", bank.ids_of(proposal.owner)) & facets.in_scope(bank.isolating(proposal.tags))
    search = Search(large, Limits(wanted), proposal.vector, _terms(proposal))
    if not search.take_all(SEARCHED_WHOLE):
        search.take_nearest(SEARCHED_BY_MEANING)
        rarities = {term: rarity(holders, search.rest.size) for term, holders in search.rest.holders.items()}
        search.take_holding(rarities, SEARCHED_BY_WORDS)
    excerpt = search.excerpt()
    return _nearest_stored(excerpt, excerpt.everything(), proposal)


def _terms(proposal: Candidate) -> list[int]:
    return hashed(Field.TEXT, set(search_terms(proposal.statement.text)))


def _nearest_stored(index: Scorable, allowed: Mask, proposal: Candidate) -> list[int]:
    """By words as well as by meaning: an old and a new value can be far apart, while subject and attribute stay."""
    cosines, comparable = index.cosines(proposal.vector)
    words = np.zeros(index.size, np.float32)
    for rows, worth, weights in index.bm25(_terms(proposal), allowed):
        words[rows] += worth * weights
    # Of many versions of one fact, the one that holds now must not be crowded out.
    boost = np.where(index.valid(), np.float32(1.2), np.float32(1)) * allowed
    nearest = [*best_rows((cosines + 1) * comparable * boost, BY_MEANING), *best_rows(words * boost, BY_WORDS)]
    return list(dict.fromkeys(index["key"][nearest].tolist()))


def _nearest(proposal: Candidate, candidates: list[_Counterpart], count: int) -> list[_Counterpart]:
    def likeness(candidate: _Counterpart) -> float:
        ours, theirs = proposal.vector, candidate.claim.vector
        if ours and theirs and ours.encoder == theirs.encoder:
            return float(ours.values @ theirs.values)
        shared = set(search_terms(proposal.statement.text)) & set(search_terms(candidate.claim.text))
        return len(shared) / (len(shared) + 2)

    return sorted(candidates, key=likeness, reverse=True)[:count]


def _judge(services: Services, proposals: Sequence[Candidate], candidates: list[list[_Counterpart]]) -> None:
    asked, pairs = [], []
    for proposal, found in zip(proposals, candidates, strict=True):
        proposal.relations, ours = {}, wording(proposal.statement.text)
        for candidate in found:
            if wording(candidate.claim.text) == ours or _confirms(proposal.statement, candidate.claim.text):
                proposal.relations[candidate.other] = Relation(same=1)
            else:
                asked.append((proposal, candidate.other))
                pairs.append(
                    (proposal.claim, candidate.claim) if candidate.is_later else (candidate.claim, proposal.claim)
                )
    # A ruling must hold however busy the batch is.
    budget = None if any(kind == "ruling" for _, (kind, _) in asked) else READING_BUDGET
    for (proposal, other), relation in zip(asked, relations(pairs, services.models, budget), strict=True):
        proposal.relations[other] = relation


def _confirms(statement: Statement, known: str) -> bool:
    """A bare "that worked" carries the words that it answers, and adds nothing if those are a memory already."""
    if statement.step != "fix" or not statement.text.startswith(known):
        return False
    own = statement.text.removeprefix(known)
    return len(search_terms(own)) <= LONGEST_CONFIRMATION and not any(map(str.isdigit, own))


def _match_digests(bank: Bank, proposals: Sequence[Candidate], rulings: Sequence[Ruling]) -> None:
    """A ruling stops its own words even when it has only their hash, and even in text that is stored as it is."""
    for proposal in proposals if rulings else []:
        ours = wording_digest(proposal.statement.text, bank.salt)
        for ruling in rulings:
            if ruling.digest == ours and bank.same_scope(ruling, proposal):
                proposal.relations["ruling", ruling.key] = Relation(same=1)
