"""The entries that contradict one another, and those that add nothing to another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memsift.models.judge import Claim, claims_of, relations
from memsift.models.registry import Models
from memsift.models.transformer import Floats
from memsift.text.words import search_terms

BY_MEANING, BY_WORDS = 4, 3
CONFLICTS = 0.8  # Stricter than the judge, since each pair gets two chances: one in each direction.
COVERS = 0.75


@dataclass(frozen=True, slots=True)
class Link:
    """Two texts by their places. If they do not conflict, `second` adds nothing to `first`."""

    first: int
    second: int
    conflicts: bool
    strength: float
    is_mutual: bool = False
    """`first` adds nothing to `second` either."""


def links(texts: Sequence[str], models: Models, *, start: int = 0) -> list[Link]:
    """The strongest first. Pairs that lie wholly before `start` are not looked at."""
    if len(texts) < 2:
        return []
    claims = claims_of(texts, models)
    pairs = [pair for pair in _neighbours(claims) if pair[1] >= start]
    forth = relations([(claims[one], claims[other]) for one, other in pairs], models)
    back = relations([(claims[other], claims[one]) for one, other in pairs], models)
    found = []
    for (one, other), there, here in zip(pairs, forth, back, strict=True):
        if (same := max(there.same, here.same)) >= COVERS:
            mutual = min(there.same, here.same) >= COVERS
            keeps_one = len(texts[one]) >= len(texts[other]) if mutual else there.same > here.same
            found.append(Link(*((one, other) if keeps_one else (other, one)), False, same, mutual))
        elif (clash := max(there.replaces, here.replaces)) >= CONFLICTS:
            found.append(Link(one, other, True, clash))
    return sorted(found, key=lambda link: -link.strength)


def _neighbours(claims: Sequence[Claim]) -> list[tuple[int, int]]:
    """By words as well as by meaning: two values of one attribute can be far apart."""
    pairs = _nearest(_overlaps([claim.text for claim in claims]), BY_WORDS)
    if len(vectors := [claim.vector.values for claim in claims if claim.vector]) == len(claims):
        pairs |= _nearest(np.stack(vectors) @ np.stack(vectors).T, BY_MEANING)
    return sorted(pairs)


def _overlaps(texts: Sequence[str]) -> Floats:
    terms = [set(search_terms(text)) for text in texts]
    shared = [term for term, count in Counter(term for each in terms for term in each).items() if count > 1]
    holds = np.array([[term in each for term in shared] for each in terms], np.float32)
    rarity = np.log1p(len(texts) / holds.sum(axis=0))
    sizes = np.sqrt([max(len(each), 1) for each in terms])
    return np.asarray((holds * rarity) @ holds.T / np.outer(sizes, sizes), np.float32)


def _nearest(likeness: Floats, count: int) -> set[tuple[int, int]]:
    np.fill_diagonal(likeness, 0)
    return {
        (min(row, column), max(row, column))
        for row, columns in enumerate(np.argsort(-likeness)[:, :count].tolist())
        for column in columns
        if likeness[row, column] > 0
    }
