"""Deciding which statements leave the project that they were made in: those about the user."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from memsift.domain.projects import project_of, with_project
from memsift.models.personal import personal
from memsift.models.registry import Models
from memsift.retain.candidate import Candidate
from memsift.text.normalize import fold

PERSONAL, PERSONAL_IF_SAID_SO = 0.5, 0.2
"""The probability from which a statement counts as personal, and the same for one said to hold in every project."""

_UNIT = r"(?:repo(?:sitor(?:y|ie))?|project|code ?base|monorepo|workspace)"
_HERE = re.compile(
    rf"\b(?:this|the current) (?:[\w-]+ )?(?:{_UNIT}|app|service|package|library|module|folder|directory)\b"
    rf"|\b(?:in|for|on) (?:the|our) [\w-]+ {_UNIT}\b"
    r"|(?:[这呢]个?|本|该|此|当前) ?(?:仓库|项目|专案|工程|代码库|repo)"
)
_EVERYWHERE = re.compile(
    rf"\b(?:all|every|any|whatever|whichever)(?: of)?(?: my| the| other)? {_UNIT}s?\b|\bacross {_UNIT}s\b"
    rf"|\bnot (?:just|only) (?:in |for )?this {_UNIT}\b"
    r"|(?:所有|任何|每个|哪个|全部)的?(?:仓库|项目|专案|工程)|不[只仅光]是?在?这个"
)


def lift_personal(candidates: Iterable[Candidate], models: Models) -> None:
    """Take the user's personal statements out of their project. A cause or a fix always stays."""
    asked = [
        each
        for each in candidates
        if project_of(each.tags) and each.statement.kind and each.statement.origin == "user" and not each.statement.step
    ]
    verdicts = are_personal([each.statement.text for each in asked], [each.sentence for each in asked], models)
    for candidate, is_personal in zip(asked, verdicts, strict=True):
        if is_personal:
            candidate.part = replace(candidate.part, tags=with_project(candidate.tags, None))


def are_personal(statements: Sequence[str], sentences: Sequence[str], models: Models) -> list[bool]:
    """What the user says of a statement's reach decides, and otherwise the model. Without it, nothing leaves."""
    backbone = models.backbone.get() if statements else None
    chances = personal(statements, backbone) if backbone else [0] * len(statements)
    words = (fold(f"{statement}\n{sentence}") for statement, sentence in zip(statements, sentences, strict=True))
    return [_is_personal(said, chance) for said, chance in zip(words, chances, strict=True)]


def _is_personal(said: str, chance: float) -> bool:
    if _EVERYWHERE.search(said):  # A product may have projects too: "any project can be archived".
        return chance >= PERSONAL_IF_SAID_SO
    return chance >= PERSONAL and not _HERE.search(said)
