"""Reasons, beside the tagger's own confidence, to give a statement a short life until it is said again."""

import re

from memsift.models import worth
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models

LONG_OFFER = 250  # In tokens.

_WORK_IN_HAND = re.compile(
    r"\b(?:this|the current|our(?: parent)?) (?:branch|PR|pull request|session|commit|diff)\b(?! ?(?:nam|mess|templ))"
    r"|(?:这个|当前|本次) ?(?:分支|PR|会话|提交)"
    r"|\b[0-9a-f]{8}-[0-9a-f]{4}-|\b\d\d:\d\d:\d\d\b",
    re.IGNORECASE,
)
_LINT = re.compile(r"\b(?:no)?lint(?:er|ing)?\b", re.IGNORECASE)
_COMMIT_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,40}")
_PLAIN_WORDS = re.compile(r"[A-Za-z][a-z-]*(?: [a-z][a-z-]*)+")


def is_doubtful_claim(text: str, models: Models) -> bool:
    """Whether a user's statement is about the work in hand, or the classifier of stored memories rejects it."""
    [chances] = worth.classify([text], models)
    is_noise = 1 - worth.lasting(chances) - chances["timed"] >= MANIFEST.stored["noise"]
    return is_noise or bool(_WORK_IN_HAND.search(text))


def is_doubtful_choice(value: str, offer_tokens: int) -> bool:
    """A long reply's options are mostly ways to go on. One that lasts names something, such as a tool or a figure."""
    return bool(_COMMIT_HASH.fullmatch(value) or (offer_tokens > LONG_OFFER and _PLAIN_WORDS.fullmatch(value)))


def is_routine_outcome(text: str) -> bool:
    """What a linter flagged is fixed once, and it would flag it again."""
    return bool(_LINT.search(text))
