"""Joining quoted words into one statement. Only punctuation is added."""

from memsift.text.normalize import fold, has_han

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


def _space(text: str) -> str:
    return "" if not text or text.endswith(("。", "？", "！")) else " "
