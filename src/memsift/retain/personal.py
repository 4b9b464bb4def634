"""Deciding which statements leave the project that they were made in: those about the user."""

from collections.abc import Sequence
from dataclasses import replace

from memsift.domain.projects import project_of, with_project
from memsift.domain.source import Part
from memsift.models.personal import personal
from memsift.models.registry import Models
from memsift.retain.candidate import Candidate
from memsift.text.redaction import holding
from memsift.text.rules import is_for_every_project, is_for_this_project

PERSONAL, PERSONAL_IF_SAID_SO = 0.5, 0.2
"""The probability from which a statement counts as personal, and the same for one said to hold in every project."""
UNSURE = 0.05, 0.97
"""Between these, a statement that repeats or changes a memory of the other scope joins it there."""


def lift_personal(candidates: Sequence[Candidate], models: Models) -> dict[int, Part]:
    """Take the user's personal statements out of their project. A cause or a fix always stays.

    For each statement that may well belong to the other scope, it returns the part that it would have there, by index.
    """
    asked = {
        place: each
        for place, each in enumerate(candidates)
        if project_of(each.tags) and each.statement.kind and each.statement.origin == "user" and not each.statement.step
    }
    texts, sentences = [each.statement.text for each in asked.values()], list(map(_whole_sentence, asked.values()))
    others = {}
    for (place, candidate), chance in zip(asked.items(), chances_personal(texts, sentences, models), strict=True):
        inside, outside = candidate.part, replace(candidate.part, tags=with_project(candidate.tags, None))
        candidate.part, other = (outside, inside) if chance >= PERSONAL else (inside, outside)
        if UNSURE[0] < chance < UNSURE[1]:
            others[place] = other
    return others


def chances_personal(statements: Sequence[str], sentences: Sequence[str], models: Models) -> list[float]:
    """What the user says of a statement's reach decides, and otherwise the model. Without it, nothing leaves."""
    backbone = models.backbone.get() if statements else None
    chances = personal(statements, backbone) if backbone else [0] * len(statements)
    words = (f"{statement}\n{sentence}" for statement, sentence in zip(statements, sentences, strict=True))
    return [_as_said(said, chance) for said, chance in zip(words, chances, strict=True)]


def _as_said(said: str, chance: float) -> float:
    if is_for_every_project(said):  # A product may have projects too: "any project can be archived".
        return float(chance >= PERSONAL_IF_SAID_SO)
    return 0 if is_for_this_project(said) else chance


def _whole_sentence(candidate: Candidate) -> str:
    """The extractor may have trimmed "in this repo" off the statement."""
    return " ".join(holding(candidate.passage.text, lambda text: candidate.sentence in text)) or candidate.sentence
