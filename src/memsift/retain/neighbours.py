"""For each statement of a sequence, the earlier ones that are worth comparing with it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from memsift.domain.bank import Bank
from memsift.models.judge import Claim
from memsift.recall.signals import best_rows
from memsift.retain.candidate import Candidate
from memsift.text.words import search_terms

BY_MEANING, BY_WORDS = 4, 3
LATEST_HOLDERS = 200  # Statements counted per word. Counting all would be quadratic.
CELLS_AT_ONCE = 4_000_000


def earlier_neighbours(bank: Bank, candidates: Sequence[Candidate]) -> list[list[int]]:
    """The indexes of each candidate's nearest earlier candidates in its scope, by vector and by shared words.

    Words are needed because an old and a new value can have dissimilar vectors.
    """
    scopes = defaultdict(list)
    for place, candidate in enumerate(candidates):
        if candidate.statement.kind:
            scopes[bank.scope_of(candidate)].append(place)
    found: list[list[int]] = [[] for _ in candidates]
    for places in scopes.values():
        claims = [candidates[place].claim for place in places]
        for place, by_words, by_meaning in zip(places, _by_words(claims), _by_meaning(claims), strict=True):
            nearest = dict.fromkeys(places[row] for row in (*by_words, *by_meaning))
            found[place] = [each for each in nearest if not candidates[each].statement.forgets]
    return found


def _by_meaning(claims: Sequence[Claim]) -> Iterator[list[int]]:
    vectors = [claim.vector for claim in claims if claim.vector]
    if len(vectors) < len(claims) or len({vector.encoder for vector in vectors}) > 1:
        yield from ([] for _ in claims)
        return
    matrix, at_once = np.stack([vector.values for vector in vectors]), max(CELLS_AT_ONCE // len(claims), 1)
    for start in range(0, len(claims), at_once):
        for row, cosines in enumerate(matrix[start : start + at_once] @ matrix[: start + at_once].T, start):
            yield best_rows(cosines[:row] + 1, BY_MEANING).tolist()


def _by_words(claims: Sequence[Claim]) -> Iterator[list[int]]:
    holders: dict[str, list[int]] = defaultdict(list)
    for row, claim in enumerate(claims):
        terms, shared = sorted(set(search_terms(claim.text))), np.zeros(row, np.float32)
        for term in terms:
            if earlier := holders[term]:
                shared[earlier[-LATEST_HOLDERS:]] += math.log1p(row / len(earlier))
            earlier.append(row)
        yield best_rows(shared, BY_WORDS).tolist()
