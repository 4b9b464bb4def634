"""Assessing a memory without its conversation: an import, a chunk, a memory file's entry, or one under audit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsift.domain.config import BankConfig
from memsift.domain.history import Feedback
from memsift.models import worth
from memsift.models.manifest import MANIFEST
from memsift.models.registry import Models
from memsift.retain.extract.feedback import LIKE_REJECTED, verdicts
from memsift.retain.extract.labels import CONCLUSIONS, choose_topics, kept_label
from memsift.retain.extract.steering import LIKE_IGNORED, steering
from memsift.text.blocks import is_by_machine
from memsift.text.dates import last_moment
from memsift.text.sentences import sentence_spans

LONGEST = 600  # A longer text is a piece of a document, too much to dismiss at one reading.
SURE_OF_SENTENCE, TAGGERS_SAY = 0.9, 0.45
UNDATED_LIFETIME = timedelta(days=30)

_WHY: dict[worth.Label, str] = {
    "progress": "a step of work, or a passing state",
    "chatter": "small talk, a request for the moment, or general advice",
    "timed": "its date has passed",
    "fragment": "it does not say what it is about",
}
_BY_MACHINE = "a log, or text that a program injected"
# Hindsight appends these to a fact. They are the same for a step as for a rule, and would only blur the two.
_ANNOTATION = re.compile(r" \| (?:When|Where|Involving): [^|]*[^| ]")
_TIME_STAMP = re.compile(r"\A\[?\d{4}-\d\d-\d\d(?:[ T][\d:]+Z?)?[\]:]? ")


@dataclass(frozen=True, slots=True)
class Assessment:
    chances: dict[worth.Label, float]
    label: str
    """The tagger's label for the memory, used if it is kept."""
    topic: str
    tagged_conclusion: float
    """The tagger's probability that the memory is a rule, a decision, a lesson, a cause, a fix or a changed fact."""
    changes: bool
    """The wording announces a change."""
    unwanted: str | None = None
    """Why the memory is dropped, regardless of the probabilities."""
    is_wanted: bool = False
    """The memory is kept, regardless of the probabilities."""

    @property
    def lasting(self) -> float:
        return worth.lasting(self.chances)

    @property
    def is_fragment(self) -> bool:
        return self.chances["fragment"] >= MANIFEST.stored["fragment"] and not self.is_wanted

    def is_noise(self, *, is_over: bool) -> bool:
        """Whether the memory may be retired without review. That needs both models to agree."""
        agreed = self.noise(is_over=is_over)[0] * (1 - TAGGERS_SAY * self.tagged_conclusion)
        return bool(self.unwanted) or agreed >= MANIFEST.stored["noise"]

    def noise(self, *, is_over: bool) -> tuple[float, str]:
        """The probability that the memory is noise, and of what sort. `is_over` means that its dates have passed."""
        if self.unwanted:
            return 1, self.unwanted
        sorts = {label: self.chances[label] for label in _WHY if label != "timed" or is_over}
        return 0 if self.is_wanted else sum(sorts.values()), _WHY[max(sorts, key=sorts.__getitem__)]


def assess(
    texts: Sequence[str], config: BankConfig, models: Models, feedback: Sequence[Feedback] = ()
) -> list[Assessment]:
    words = list(map(_words, texts))
    classified = models.extractor.require().classify(words)
    read = zip(
        texts,
        _chances(words, models),
        classified,
        choose_topics(words, classified, config.topics, models),
        steering(words, config, models),
        verdicts(words, feedback, models),
        strict=True,
    )
    found = []
    for text, chances, classification, topic, steer, verdict in read:
        is_wanted = len(text) > LONGEST or bool(verdict if steer is None else steer)
        reasons = {LIKE_IGNORED: steer is False, LIKE_REJECTED: verdict is False, _BY_MACHINE: is_by_machine(text)}
        unwanted = next((why for why, holds in reasons.items() if holds and not is_wanted), None)
        changed_fact = classification.changes * classification.labels["fact"]
        tagged = max(classification.share(("pref", *CONCLUSIONS)), changed_fact)
        label, changes = kept_label(classification), classification.is_change
        found.append(Assessment(chances, label, topic, tagged, changes, unwanted, is_wanted))
    return found


def is_over(text: str, said_at: datetime, now: datetime) -> bool:
    """Whether every date in the text has passed."""
    return (last_moment(text, said_at) or said_at + UNDATED_LIFETIME) <= now


def _words(text: str) -> str:
    return _TIME_STAMP.sub("", _ANNOTATION.sub("", text[: 2 * LONGEST])).replace(" | ", ". ")[:LONGEST]


def _chances(texts: Sequence[str], models: Models) -> list[dict[worth.Label, float]]:
    """The label probabilities of each text. A text with a clearly lasting sentence gets that sentence's."""
    found = worth.classify(texts, models)
    for place, text in enumerate(texts):
        # What follows a semicolon finishes a thought, and often looks like a fact alone.
        spans = sentence_spans(text.replace("；", "，").replace(";", ","), LONGEST)
        for each in worth.classify([text[start:end] for start, end in spans], models) if len(spans) > 1 else ():
            if worth.lasting(each) >= max(SURE_OF_SENTENCE, worth.lasting(found[place])):
                found[place] = each
    return found
