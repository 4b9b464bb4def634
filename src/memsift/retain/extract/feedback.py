"""Learning from the owner's feedback: drop statements like several rejected ones, and keep those like wanted ones."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from memsift.domain.history import Feedback
from memsift.domain.source import Passage
from memsift.domain.statement import Segment
from memsift.models.registry import Models
from memsift.models.tagger import LEFT_OUT
from memsift.models.transformer import Floats
from memsift.models.worth import distinctive_vectors
from memsift.retain.extract.notes import label
from memsift.retain.extract.windows import Window
from memsift.retain.extract.wording import LONGEST_STATEMENT, standing_alone
from memsift.text.markdown import plain

LIKE_REJECTED, LIKE_WANTED = "like several memories that the owner threw out", "like several that the owner asked for"

FEWEST_ALIKE = 6
LEAST_COSINE, MORE_BY_CHANCE = 0.05, 0.03
"""The minimum similarity within a cluster. It rises with the log of the example count, as chance matches do."""
AS_ALIKE, AS_LINKED = 0.65, 0.8
"""A text joins a cluster if it reaches these fractions of the cluster's mean similarity and of the minimum."""


def verdicts(texts: Sequence[str], feedback: Sequence[Feedback], models: Models) -> list[bool | None]:
    """For each text, whether the owner would keep it. None if their feedback does not say."""
    if not texts or len(feedback) < FEWEST_ALIKE or not (models.extractor.get() and models.backbone.get()):
        return [None] * len(texts)
    examples, is_wanted = distinctive_vectors([each.text for each in feedback], models), [e.is_wanted for e in feedback]
    wanted, rejected = examples[is_wanted], examples[np.logical_not(is_wanted)]
    vectors = distinctive_vectors(texts, models)
    # One nearer example on the other side is enough to take back what was learned.
    nearer_wanted = (vectors @ wanted.T).max(axis=1, initial=0) > (vectors @ rejected.T).max(axis=1, initial=0)
    is_sure = np.where(nearer_wanted, _of_a_kind(vectors, wanted), _of_a_kind(vectors, rejected))
    return [bool(keep) if sure else None for keep, sure in zip(nearer_wanted, is_sure, strict=True)]


def _of_a_kind(vectors: Floats, examples: Floats) -> NDArray[np.bool_]:
    found = np.zeros(len(vectors), bool)
    least = LEAST_COSINE + MORE_BY_CHANCE * math.log(max(len(examples) / 10, 1))
    for kind in (examples[rows] for rows in _clusters(examples, least) if len(rows) >= FEWEST_ALIKE):
        among = (kind @ kind.T)[np.triu_indices(len(kind), 1)].mean()
        # Skip the nearest example: it may have been rejected only for a wrong value, which this text corrects.
        found |= np.sort(vectors @ kind.T)[:, :-1].mean(axis=1) >= max(AS_ALIKE * among, AS_LINKED * least)
    return found


def _clusters(vectors: Floats, least: float) -> list[list[int]]:
    """Cluster by average linkage, down to the similarity `least`."""
    cosines, clusters = vectors @ vectors.T, [[row] for row in range(len(vectors))]
    np.fill_diagonal(cosines, -np.inf)
    while cosines.max(initial=0) >= least:
        one, other = divmod(int(cosines.argmax()), len(vectors))
        sizes = len(clusters[one]), len(clusters[other])
        cosines[one] = cosines[:, one] = np.average(cosines[[one, other]], axis=0, weights=sizes)
        cosines[other] = cosines[:, other] = -np.inf
        clusters[one], clusters[other] = clusters[one] + clusters[other], []
    return clusters


def with_feedback(window: Window, segments: dict[int, list[Segment]], models: Models) -> dict[int, list[Segment]]:
    """The segments of the window's wanted passages, kept or dropped according to the owner's feedback."""
    has_wishes = sum(each.is_wanted for each in window.feedback) >= FEWEST_ALIKE
    asked = {
        (passage.key, place): segment.statement.text if segment.statement else segment.sentence
        for passage in window.wanted
        for place, segment in enumerate(segments[passage.key])
        if _may_go(segment) or (has_wishes and _may_come(passage, segment))
    }
    said = dict(zip(asked, verdicts(list(asked.values()), window.feedback, models), strict=True))
    return {
        passage.key: [
            _following(segment, said.get((passage.key, place)), passage, window, models)
            for place, segment in enumerate(segments[passage.key])
        ]
        for passage in window.wanted
    }


def _may_go(segment: Segment) -> bool:
    """Whether feedback may drop the segment. A retraction or revision must pass, or the old memory would stay."""
    statement = segment.statement
    return bool(
        statement and statement.kind and not (statement.forgets or statement.only_corrects or segment.withdraws)
    )


def _may_come(passage: Passage, segment: Segment) -> bool:
    is_left_out = not segment.statement and segment.label in (*LEFT_OUT, "trivial")
    return is_left_out and passage.role == "user" and len(segment.sentence) <= LONGEST_STATEMENT


def _following(segment: Segment, is_wanted: bool | None, passage: Passage, window: Window, models: Models) -> Segment:
    if is_wanted is None or is_wanted == bool(segment.statement):
        return segment
    if not is_wanted:
        return replace(segment, statement=None, why=LIKE_REJECTED)
    [statement] = label([standing_alone([plain(segment.sentence)], passage)], window.config, models)
    return replace(segment, statement=statement, why=LIKE_WANTED)
