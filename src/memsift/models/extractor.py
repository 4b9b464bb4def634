"""The extractor's model: the tagger and the pointer, on one base model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memsift.models.pointer import Pointer
from memsift.models.tagger import KEPT, LABELS, TOPICS, Context, Tagger, TokenLabels, Voice, tokenize
from memsift.models.transformer import Floats, Transformer, in_parallel

LIKELY = 0.5
OPENING = 8  # In tokens. A later pronoun refers to something in the same text.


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
            tokens = tokenize(self.base, text, [(0, len(text))])
            context = Context(tokenize(self.base, earlier, [(0, len(earlier))]).ids.tolist())
            return Classification.of(self.tagger.tag(tokens, voice, context))

        return in_parallel(classified, list(zip(texts, before or [""] * len(texts), strict=True)))

    def mean_state(self, text: str) -> Floats:
        return self.tagger.mean_state(tokenize(self.base, text, [(0, len(text))]), "note")

    def worth(self, statement: str) -> float:
        """The probability that a finished statement stands alone and is worth keeping."""
        [found] = self.classify([statement], "statement")
        return found.share(KEPT)
