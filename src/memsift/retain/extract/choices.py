"""Separating the choice in a short reply from its reason and from answers to other questions."""

from dataclasses import replace

from memsift.models.tagger import LABELS
from memsift.retain.extract.claims import Claim
from memsift.retain.extract.conversation import Message
from memsift.text.details import figures
from memsift.text.options import ordinal_in

OPENS_AS_CHOICE = 0.4
_CHOICE = LABELS.index("choice")


def with_one_choice(message: Message) -> list[Claim]:
    """The message's claims with one choice at most, unless it picks more by number or answers numbered questions."""
    found: list[Claim] = []
    for claim in message.claims:
        words = message.text[slice(*claim.span)]
        counts = ordinal_in(words) is not None
        if claim.label != "choice" and message.framed_tags.labels[claim.rows.start, _CHOICE] < OPENS_AS_CHOICE:
            found.append(claim)
        elif figures(words) and not counts:
            found.append(_as_answer(claim, "decision"))  # A figure that is not an option's number is the value itself.
        elif counts or message.answers or all(each.label != "choice" for each in found):
            found.append(replace(claim, label="choice"))
        elif claim is message.claims[-1] and message.before and len(message.before.prose.closing_questions()) > 1:
            found.append(_as_answer(claim, "fact"))
    return found


def _as_answer(claim: Claim, label: str) -> Claim:
    return replace(claim, label=label, classification=replace(claim.classification, elliptical=1))
