"""Reasons, beside the tagger's own confidence, to give a statement a short life until it is said again."""

import re

from memsift.models import worth
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.retain.extract.conversation import Message
from memsift.text.normalize import has_han
from memsift.text.sentences import Span

LONG_MESSAGE = 60  # In tokens.

_WORK_IN_HAND = re.compile(
    r"\b(?:this|the current|our(?: parent)?) (?:branch|PR|pull request|session|commit|diff)\b(?! ?(?:nam|mess|templ))"
    r"|(?:这个|当前|本次) ?(?:分支|PR|会话|提交)"
    r"|\b[0-9a-f]{8}-[0-9a-f]{4}-|\b\d\d:\d\d:\d\d\b",
    re.IGNORECASE,
)
_LINT = re.compile(r"\b(?:no)?lint(?:er|ing)?\b", re.IGNORECASE)
_COMMIT_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,40}")
_NAME = re.compile(r"[A-Z][\w.+]*(?: [A-Z][\w.+]*){0,2}|[a-z]\S*|.*[\d`].*")
_SUPPOSING = re.compile(r"(?i)(?:\b(?:would|could|might|if|i guess|can cause|scenario)|'d)\b[^.!?\n,]{0,30},? $")
_ANY_PERSON = re.compile(r"\b(?:i|im|me|my|we|us|our|let's|you|your|please)\b", re.IGNORECASE)


def is_doubtful_claim(text: str, message: Message, span: Span) -> bool:
    """Whether a statement is about the work in hand, is only supposed, or comes from a review that was pasted."""
    is_long_english = len(message.tokens) > LONG_MESSAGE and not has_han(message.text)
    is_pasted = is_long_english and not _ANY_PERSON.search(message.text)
    return is_pasted or bool(_WORK_IN_HAND.search(text) or _SUPPOSING.search(message.text[: span[0]][-50:]))


def is_doubtful_in_project(text: str, chosen: str, models: Models) -> bool:
    """Far less of what is said to a coding agent lasts, so there a statement has two more tests to pass.

    Its options are mostly ways to go on, so one that was `chosen` must be a name or a figure. And the classifier of
    stored memories must not take it for noise.
    """
    if chosen and chosen.isascii() and (_COMMIT_HASH.fullmatch(chosen) or not _NAME.fullmatch(chosen)):
        return True
    [chances] = worth.classify([text], models)
    return 1 - worth.lasting(chances) - chances["timed"] >= MANIFEST.stored["noise"]


def is_routine_outcome(text: str) -> bool:
    """What a linter flagged is fixed once, and it would flag it again."""
    return bool(_LINT.search(text))
