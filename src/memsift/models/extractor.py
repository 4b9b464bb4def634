"""The extractor's models: the small tagger and the pointer on one base model, and the ensemble of both taggers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from memsift.models.manifest import MANIFEST
from memsift.models.pointer import Pointer
from memsift.models.tagger import (
    KEPT,
    LABELS,
    OUTPUTS,
    PASSING,
    TOPICS,
    Context,
    Tagger,
    TokenLabels,
    Tokens,
    Voice,
    tokenize,
)
from memsift.models.transformer import Floats, Transformer, in_parallel

LIKELY = 0.5
OPENING = 8  # In tokens. A later pronoun refers to something in the same text.

# The large tagger lets a short-lived clause sway its neighbours, and a lasting fact that expires is lost.
_LARGE_SHARES = np.full(OUTPUTS, MANIFEST.large_share, np.float32)
_LARGE_SHARES[[LABELS.index(label) for label in PASSING]] = 0.5


@dataclass(frozen=True, slots=True)
class Classification:
    """The tagger's probabilities, averaged over a span of text."""

    labels: dict[str, float]
    topics: dict[str, float]
    elliptical: float = 0.0
    """The probability that the text cannot be understood without what came before."""
    changes: float = 0.0
    established: float = 0.0

    @classmethod
    def of(cls, tags: TokenLabels, rows: slice = slice(None)) -> "Classification":
        if not len(tags.elliptical[rows]):
            return PLAIN_FACT
        labels, topics = tags.labels[rows].mean(axis=0).tolist(), tags.topics[rows].mean(axis=0).tolist()
        marks = (
            float(tags.elliptical[rows][:OPENING].mean()),
            float(tags.changes[rows].mean()),
            float(tags.established[rows].mean()),
        )
        return cls(dict(zip(LABELS, labels, strict=True)), dict(zip(TOPICS, topics, strict=True)), *marks)

    @property
    def is_change(self) -> bool:
        """Whether the wording announces a change."""
        return self.changes >= LIKELY

    def share(self, labels: Sequence[str]) -> float:
        return sum(self.labels[label] for label in labels)

    def likeliest(self, labels: Sequence[str]) -> str:
        return max(labels, key=self.labels.__getitem__)


PLAIN_FACT = Classification({label: label == "fact" for label in LABELS}, {topic: topic == "other" for topic in TOPICS})
"""The fallback classification, for text that no model has read."""


class ExtractorModel:
    def __init__(self, folder: Path) -> None:
        self.base = Transformer(folder)
        self.tagger, self.pointer = Tagger(self.base), Pointer(self.base)

    def classify(self, texts: Sequence[str], voice: Voice = "note", before: Sequence[str] = ()) -> list[Classification]:
        """Classify each text as a whole. `before`, if given, has the sentence that precedes each."""

        def classified(pair: tuple[str, str]) -> Classification:
            text, earlier = pair
            tokens = tokenize(self.base.tokenizer, text)
            return Classification.of(TokenLabels.of(tokens, self.tagger.logits(tokens, voice, Context(earlier))))

        return in_parallel(classified, list(zip(texts, before or [""] * len(texts), strict=True)))


@dataclass(frozen=True, slots=True)
class Ensemble:
    """The two taggers that read a conversation. Each alone is often sure and wrong, but seldom of the same words."""

    small: Tagger
    large: Tagger | None
    """None if the entailment model, on which it is built, is turned off."""

    def tag(self, tokens: Tokens, voice: Voice, context: Context) -> TokenLabels:
        logits = _normalised(self.small.logits(tokens, voice, context))
        if self.large:
            # The large tagger is the better one only on what people write.
            shares = 0.5 if voice == "assistant" else _LARGE_SHARES
            logits += shares * (_normalised(self.large.logits(tokens, voice, context)) - logits)
        return TokenLabels.of(tokens, logits)

    def worth(self, statement: str) -> float:
        """The probability that a finished statement stands alone and is worth keeping."""
        tags = self.tag(tokenize(self.small.tokenizer, statement), "statement", Context())
        return Classification.of(tags).share(KEPT)


def _normalised(logits: Floats) -> Floats:
    """With the labels' logits as log probabilities, which can be compared between models."""
    labels, rest = np.split(logits, [len(LABELS)], axis=1)
    return np.hstack([labels - np.logaddexp.reduce(labels, axis=1, keepdims=True), rest])
