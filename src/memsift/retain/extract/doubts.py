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
    r"|(?:这个|当前|本次) ?(?:分支|PR|会话|提交)",
    re.IGNORECASE,
)
_LINT = re.compile(r"\b(?:no)?lint(?:er|ing)?\b", re.IGNORECASE)
_COMMIT_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,40}")
_NAME = re.compile(r"[A-Z][\w.+]*(?: [A-Z][\w.+]*){0,2}|[a-z]\S*|.*[\d`].*")
_SUPPOSING = re.compile(r"(?i)\b(?:we(?:'d| would| could| might)|i guess|can cause|scenario)\b[^.!?\n,]{0,30},? $")
_ANY_PERSON = re.compile(r"\b(?:i|im|me|my|we|us|our|let's|you|your|please)\b", re.IGNORECASE)


def is_about_work_in_hand(text: str) -> bool:
    return bool(_WORK_IN_HAND.search(text))


def is_doubtful_in_project(text: str, chosen: str, message: Message, span: Span, models: Models) -> bool:
    """Far less of what is said to a coding agent lasts, so there a statement has more tests to pass.

    It must not be only supposed, or come from a long text in which nobody speaks, such as a pasted review. The agent's
    options are mostly ways to go on, so one that was `chosen` must be a name or a figure. And the classifier of stored
    memories must not take it for noise.
    """
    is_long_english = len(message.tokens) > LONG_MESSAGE and not has_han(message.text)
    if (is_long_english and not _ANY_PERSON.search(message.text)) or _SUPPOSING.search(message.text[: span[0]][-50:]):
        return True
    if chosen and chosen.isascii() and (_COMMIT_HASH.fullmatch(chosen) or not _NAME.fullmatch(chosen)):
        return True
    [chances] = worth.classify([text], models)
    return 1 - worth.lasting(chances) - chances["timed"] >= MANIFEST.stored["noise"]


def is_routine_outcome(text: str) -> bool:
    """What a linter flagged is fixed once, and it would flag it again."""
    return bool(_LINT.search(text))
