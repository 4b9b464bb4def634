"""Whether a later statement says the same as an earlier one, replaces it, or stands beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memsift.domain.statement import Bearing
from memsift.inference.comparison import Meaning, Words
from memsift.inference.encoder import LocalEncoder
from memsift.inference.models import Models, Vector
from memsift.inference.screen import Comparison, load_screen
from memsift.language.text import wording

SAME = 0.7
REPLACES = 0.6
UNSURE = 0.35


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    vector: Vector | None


def bearings(pairs: Sequence[tuple[Claim, Claim]], models: Models) -> list[Bearing]:
    """How the second claim of each pair bears on the first, which was made earlier."""
    if not pairs:
        return []
    encoder = models.local.get()
    logits = load_screen(with_meaning=encoder is not None).logits(compare(pairs, encoder))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return [
        Bearing(same=1.0) if wording(old.text) == wording(new.text) else Bearing(same, replaces)
        for (old, new), (same, _, replaces) in zip(pairs, (odds / odds.sum(1, keepdims=True)).tolist(), strict=True)
    ]


def compare(pairs: Sequence[tuple[Claim, Claim]], encoder: LocalEncoder | None) -> list[Comparison]:
    vectors = {claim.text: claim.vector for pair in pairs for claim in pair}
    words = {text: Words.of(text) for text in vectors}
    meanings = _meanings(vectors, encoder) if encoder else None
    texts = [(old.text, new.text) for old, new in pairs]
    return [
        Comparison.of((words[old], words[new]), (meanings[old], meanings[new]) if meanings else None)
        for old, new in texts
    ]


def _meanings(vectors: dict[str, Vector | None], encoder: LocalEncoder) -> dict[str, Meaning]:
    known = {text: vector.values for text, vector in vectors.items() if vector and vector.encoder == encoder.name}
    missing = [text for text in vectors if text not in known]
    known |= zip(missing, encoder.encode(missing), strict=True)
    return {text: Meaning.of(text, sentence, encoder.model) for text, sentence in known.items()}
