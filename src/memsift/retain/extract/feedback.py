"""What a bank has learned from its owner: memories like several that they threw out stay out, and the reverse."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memsift.domain.history import Feedback
from memsift.domain.source import Passage
from memsift.domain.statement import Segment
from memsift.models.registry import Models
from memsift.models.tagger import LEFT_OUT
from memsift.models.worth import distinctive_vectors
from memsift.retain.extract.labels import LONGEST_STATEMENT, standing_alone
from memsift.retain.extract.notes import label
from memsift.retain.extract.windows import Window
from memsift.text.markdown import plain

LIKE_REJECTED, LIKE_WANTED = "like several memories that the owner threw out", "like several that the owner asked for"

FEWEST_ALIKE = 5
ALIKE, SAME_SUBJECT = 0.1, 0.7
"""Cosines. A memory that was thrown out may only have had a wrong value, so the right one is not held against."""
RIDGE, SURE = 3.0, 0.2
"""A kernel ridge regression of +1 for what was wanted and -1 for what was not must come this far from zero."""


def verdicts(texts: Sequence[str], feedback: Sequence[Feedback], models: Models) -> list[bool | None]:
    """For each text, whether the owner would keep it. None if their feedback does not say."""
    if not texts or len(feedback) < FEWEST_ALIKE or not (models.extractor.get() and models.backbone.get()):
        return [None] * len(texts)
    examples = distinctive_vectors([each.text for each in feedback], models)
    signs = np.array([1 if each.is_wanted else -1 for each in feedback])
    weights = np.linalg.solve(examples @ examples.T + RIDGE * np.eye(len(signs)), signs)
    found: list[bool | None] = []
    for cosines in distinctive_vectors(texts, models) @ examples.T:
        cosines[(cosines >= SAME_SUBJECT) & (signs < 0)] = 0
        score = float(cosines @ weights)
        is_sure = abs(score) >= SURE and np.sum((cosines >= ALIKE) & (signs * score > 0)) >= FEWEST_ALIKE
        found.append(score > 0 if is_sure else None)
    return found


def with_feedback(window: Window, segments: dict[int, list[Segment]], models: Models) -> dict[int, list[Segment]]:
    """The segments of the window's wanted passages, changed where the owner's feedback speaks."""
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
    """What takes back or revises another must get through, or that one would stay."""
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
