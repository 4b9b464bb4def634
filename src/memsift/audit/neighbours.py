"""The few memories that each one is worth comparing with: the nearest in meaning, and in rare words."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from memsift.models.judge import Claim
from memsift.text.words import search_terms

BY_MEANING, BY_WORDS = 3, 2
LEAST_COSINE = 0.4
LEAST_OVERLAP = 0.15
COMMON = 200  # A word in more memories than this says little, and would make the work quadratic.
CELLS_AT_ONCE = 4_000_000


def near_pairs(claims: Sequence[Claim]) -> list[tuple[int, int]]:
    """Places in `claims`, the lower first. An old and a new value can be far apart in meaning, hence the words."""
    found = {(min(pair), max(pair)) for pair in (*_by_meaning(claims), *_by_words(claims))}
    return sorted(found)


def _by_meaning(claims: Sequence[Claim]) -> Iterator[tuple[int, int]]:
    vectors = {place: claim.vector.values for place, claim in enumerate(claims) if claim.vector}
    if len(vectors) < 2:
        return
    places, matrix = list(vectors), np.stack(list(vectors.values()))
    count, at_once = min(BY_MEANING, len(places) - 1), max(CELLS_AT_ONCE // len(places), 1)
    for start in range(0, len(places), at_once):
        cosines = matrix[start : start + at_once] @ matrix.T
        np.fill_diagonal(cosines[:, start:], -1)
        for row, nearest in enumerate(np.argpartition(cosines, -count)[:, -count:].tolist()):
            yield from ((places[start + row], places[at]) for at in nearest if cosines[row, at] >= LEAST_COSINE)


def _by_words(claims: Sequence[Claim]) -> Iterator[tuple[int, int]]:
    terms = [sorted(set(search_terms(claim.text))) for claim in claims]
    holders = defaultdict(list)
    for place, own in enumerate(terms):
        for term in own:
            holders[term].append(place)
    weights = {term: math.log(1 + len(claims) / len(places)) for term, places in holders.items()}
    postings = {term: np.array(places) for term, places in holders.items() if 1 < len(places) <= COMMON}
    lengths = np.sqrt([sum(map(weights.__getitem__, own)) for own in terms])
    for place, own in enumerate(terms):
        if shared := [term for term in own if term in postings]:
            others, rows = np.unique(np.concatenate([postings[term] for term in shared]), return_inverse=True)
            each = np.repeat([weights[term] for term in shared], [len(postings[term]) for term in shared])
            overlaps = np.bincount(rows, each) / lengths[others] / lengths[place] * (others != place)
            nearest = np.argsort(-overlaps, kind="stable")[:BY_WORDS]
            yield from ((place, int(others[at])) for at in nearest if overlaps[at] >= LEAST_OVERLAP)
