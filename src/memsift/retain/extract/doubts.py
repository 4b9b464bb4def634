"""Reasons, beside the tagger's own confidence, to give a statement a short life until it is said again."""

import re

from memsift.models import worth
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.retain.extract.conversation import Message
from memsift.text.normalize import has_han
from memsift.text.sentences import Span

LONG_OFFER, LONG_MESSAGE = 250, 60  # In tokens.

_WORK_IN_HAND = re.compile(
    r"\b(?:this|the current|our(?: parent)?) (?:branch|PR|pull request|session|commit|diff)\b(?! ?(?:nam|mess|templ))"
    r"|(?:这个|当前|本次) ?(?:分支|PR|会话|提交)"
    r"|\b[0-9a-f]{8}-[0-9a-f]{4}-|\b\d\d:\d\d:\d\d\b",
    re.IGNORECASE,
)
_LINT = re.compile(r"\b(?:no)?lint(?:er|ing)?\b", re.IGNORECASE)
_COMMIT_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,40}")
_NAME = re.compile(r"[A-Z][\w.+]*(?: [A-Z][\w.+]*){0,2}|[a-z]\S*|.*[\d`].*")
_SUPPOSING = re.compile(
    r"(?:\b(?:would|could|might|if|i guess|can cause|scenario)|'d)\b[^.!?\n,]{0,30},? $", re.IGNORECASE
)
_ANY_PERSON = re.compile(r"\b(?:i|im|me|my|we|us|our|let's|you|your|please)\b", re.IGNORECASE)


def is_doubtful_claim(text: str, models: Models) -> bool:
    """Whether a user's statement is about the work in hand, or the classifier of stored memories rejects it."""
    [chances] = worth.classify([text], models)
    is_noise = 1 - worth.lasting(chances) - chances["timed"] >= MANIFEST.stored["noise"]
    return is_noise or bool(_WORK_IN_HAND.search(text))


def is_doubtful_choice(value: str, offer_tokens: int) -> bool:
    """A long reply's options are mostly ways to go on. One that lasts is a name or a figure."""
    is_unnamed = offer_tokens > LONG_OFFER and value.isascii() and not _NAME.fullmatch(value)
    return is_unnamed or bool(_COMMIT_HASH.fullmatch(value))


def is_supposed_or_pasted(message: Message, span: Span) -> bool:
    """Whether a claim is only supposed, or is in a long English text in which nobody speaks, such as a review."""
    is_impersonal = len(message.tokens) > LONG_MESSAGE and not (
        has_han(message.text) or _ANY_PERSON.search(message.text)
    )
    return is_impersonal or bool(_SUPPOSING.search(message.text, max(span[0] - 50, 0), span[0]))


def is_routine_outcome(text: str) -> bool:
    """What a linter flagged is fixed once, and it would flag it again."""
    return bool(_LINT.search(text))
