"""Which side of a conflict stands: the latest explicit word of the user, and never a guess of the agent's."""

from datetime import datetime

from memsift.hermes.doctor.records import Action, Entry, Finding
from memsift.models.registry import Models
from memsift.retain.extract.labels import WORTH_KEEPING
from memsift.text.sentences import sentence_spans
from memsift.text.words import search_terms

LONGEST_SENTENCE = 300
ASSERTED = 0.5
# How near in meaning the user's sentence must be: if it names what sets the entry apart, and if it does not.
NEAR_WITH_WORDS, NEAR_WITHOUT = 0.3, 0.65


def settle(one: Entry, other: Entry, models: Models) -> dict[Entry, Finding]:
    said = {one: _last_said(one, other, models), other: _last_said(other, one, models)}
    return {ours: _finding(ours, theirs, said[ours], said[theirs]) for ours, theirs in ((one, other), (other, one))}


def _finding(ours: Entry, theirs: Entry, we_said: datetime | None, they_said: datetime | None) -> Finding:
    def found(action: Action, reason: str) -> Finding:
        return Finding("conflict", f"It cannot be true together with its pair. {reason}", action, theirs)

    if we_said and (they_said is None or we_said > they_said):
        return found("keep", f"This is the user's latest word, from {we_said:%Y-%m-%d}.")
    if they_said and (we_said is None or they_said > we_said):
        return found("remove", f"The pair is the user's latest word, from {they_said:%Y-%m-%d}.")
    if we_said is None and ours.past.writings and theirs.past.writings:
        return found("remove", "The agent wrote both without the user having said either.")
    return found("choose", "No record shows which the user said last.")


def _last_said(entry: Entry, rival: Entry, models: Models) -> datetime | None:
    """When the agent last wrote it just after the user asserted it. A request or a question is no assertion."""
    own_terms = set(search_terms(entry.text)) - set(search_terms(rival.text))
    encoder = models.backbone.require()
    [meaning] = encoder.encode([entry.text])
    for writing in sorted(entry.past.writings, key=lambda writing: writing.at, reverse=True):
        heard = [text[start:end] for text in writing.heard for start, end in sentence_spans(text, LONGEST_SENTENCE)]
        near = [
            text
            for text, vector in zip(heard, encoder.encode(heard), strict=True)
            if vector @ meaning >= (NEAR_WITHOUT if own_terms.isdisjoint(search_terms(text)) else NEAR_WITH_WORDS)
        ]
        if any(each.share(WORTH_KEEPING) >= ASSERTED for each in models.extractor.require().classify(near, "user")):
            return writing.at
    return None
