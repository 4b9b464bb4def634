"""Resolving a conflict: the user's latest explicit statement wins, and never a guess of the agent's."""

from datetime import datetime

from memsift.agents.hermes.doctor.dry_run import Objection
from memsift.agents.hermes.doctor.records import Action, Diagnosis
from memsift.agents.hermes.doctor.sentences import Sentence, narrowed
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.retain.extract.labels import WORTH_KEEPING
from memsift.text.sentences import sentence_spans
from memsift.text.words import search_terms

LONGEST_SENTENCE = 300


def against_entry(ours: Sentence, theirs: Sentence, models: Models) -> Diagnosis:
    we_said, they_said = _last_said(ours, theirs.text, models), _last_said(theirs, ours.text, models)
    action, why = _settled(we_said, they_said, "The pair")
    if not (we_said or they_said) and ours.entry.past.writings and theirs.entry.past.writings:
        action, why = "remove", "The agent wrote both without the user having said either."
    finding = Diagnosis("conflict", f"It cannot be true together with its pair. {why}", action, theirs.entry)
    return narrowed(finding, ours, theirs.text)


def against_bank(objection: Objection, models: Models) -> Diagnosis:
    ours, memory = objection.sentence, objection.memory
    if objection.ruling or memory is None:
        finding = Diagnosis("stale", "A person has ruled it wrong.", "remove", memory=memory)
        return narrowed(finding, ours, objection.ruling.text if objection.ruling else None)
    we_said, since = _last_said(ours, memory.text, models), ours.entry.past.written_at or ours.entry.past.seen_at
    if objection.is_replaced and not (we_said and we_said > memory.last_said):
        finding = Diagnosis("stale", "The bank has since replaced it.", "remove", memory=memory)
    else:
        # The user may have written an entry by hand, so one of unknown age is not overruled.
        counts = memory.origin == "user" and since and (ours.entry.past.writings or since < memory.last_said)
        action, why = _settled(we_said, memory.last_said if counts else None, "The memory")
        finding = Diagnosis("conflict", f"A memory of the bank contradicts it. {why}", action, memory=memory)
    return narrowed(finding, ours, memory.text)


def _settled(we_said: datetime | None, they_said: datetime | None, rival: str) -> tuple[Action, str]:
    if we_said and (they_said is None or we_said > they_said):
        return "keep", f"This is the user's latest word, from {we_said:%Y-%m-%d}."
    if they_said and (we_said is None or they_said > we_said):
        return "remove", f"{rival} is the user's latest word, from {they_said:%Y-%m-%d}."
    return "choose", "No record shows which the user said last."


def _last_said(ours: Sentence, rival: str, models: Models) -> datetime | None:
    """When the agent last wrote the sentence just after the user asserted it. Requests and questions do not count."""
    own_terms = set(search_terms(ours.text)) - set(search_terms(rival))
    encoder, tagger, needed = models.backbone.require(), models.extractor.require(), MANIFEST.stored
    [meaning] = encoder.encode([ours.text])
    for writing in sorted(ours.entry.past.writings, key=lambda writing: writing.at, reverse=True):
        heard = [text[start:end] for text in writing.heard for start, end in sentence_spans(text, LONGEST_SENTENCE)]
        near = [
            text
            for text, vector in zip(heard, encoder.encode(heard), strict=True)
            if vector @ meaning >= needed["echo" if own_terms.isdisjoint(search_terms(text)) else "echo_with_words"]
        ]
        if any(each.share(WORTH_KEEPING) >= MANIFEST.keep["user"] for each in tagger.classify(near, "user")):
            return writing.at
    return None
