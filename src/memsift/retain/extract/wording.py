"""Joining quoted words into one statement. Only punctuation, the speaker and dates are added."""

from collections.abc import Sequence
from datetime import timedelta, timezone

from memsift.domain.source import Passage
from memsift.text.dates import anchor_dates
from memsift.text.normalize import fold, has_han

LONGEST_STATEMENT = 450
_STOPS = tuple(".!?。！？")


def about(subject: str, claim: str) -> str:
    """Join a subject and a claim: with a colon, or directly if the subject is a question."""
    if not subject or fold(subject) in fold(claim):
        return claim
    if subject.endswith(("?", "？")):
        return subject + _space(subject) + claim
    return subject.rstrip(".!。！:： ") + ("：" if has_han(subject + claim) else ": ") + claim


def within(project: str, subject: str, claim: str) -> str:
    if not subject or not project or fold(project) in fold(f"{subject} {claim}"):
        return about(project, about(subject, claim))
    return about(project + ("，" if has_han(subject) else ", ") + subject, claim)


def because(claim: str, reason: str) -> str:
    if not reason or fold(reason) in fold(claim):
        return claim
    return claim.rstrip(".。") + (f"（{reason}）" if has_han(reason) else f" ({reason})")


def one_after_another(*sentences: str) -> str:
    text = ""
    for sentence in filter(None, sentences):
        if text and not text.endswith(_STOPS):
            text = text.rstrip(",，;；") + ("。" if has_han(text) else ".")
        text += _space(text) + sentence
    return text


def standing_alone(wordings: Sequence[str], passage: Passage) -> str:
    """The first wording that fits once the speaker and absolute dates are added, or else the last without dates."""
    name = f"{passage.speaker}: " if passage.speaker and passage.role != "assistant" else ""
    dated = (with_dates(text, passage) for text in wordings)
    return name + next((text for text in dated if len(name + text) <= LONGEST_STATEMENT), wordings[-1])


def with_dates(text: str, passage: Passage) -> str:
    zone = timezone(timedelta(minutes=passage.utc_offset))
    return anchor_dates(text, passage.said_at.astimezone(zone)) if passage.said_at else text


def _space(text: str) -> str:
    return "" if not text or text.endswith(("。", "？", "！")) else " "
