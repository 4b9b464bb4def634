"""Whether a later statement says the same as an earlier one, replaces it, or stands beside it.

The screen looks at every pair. The entailment model, far more costly, reads those that it finds plausible.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memsift.domain.statement import Bearing
from memsift.inference.comparison import LONGEST, Meaning, Words
from memsift.inference.encoder import LocalEncoder
from memsift.inference.entailment import Entailment
from memsift.inference.models import Models, Vector
from memsift.inference.screen import Comparison, load_screen, probabilities
from memsift.inference.transformer import Floats, in_parallel
from memsift.language.text import wording
from memsift.language.transcripts import leading_name

# Chosen on the tuning split; docs/benchmarks.md gives the precision and recall at them.
SAME = 0.6
REPLACES = 0.6
UNSURE = 0.3
PLAUSIBLE = 0.02

_FIRST_PERSON = re.compile(r"\b(?:i|im|me|my|mine)\b|我(?![们們])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    vector: Vector | None


def bearings(pairs: Sequence[tuple[Claim, Claim]], models: Models) -> list[Bearing]:
    """How the second claim of each pair bears on the first, which was made earlier."""
    evident = [_evident(old.text, new.text) for old, new in pairs]
    judged = iter(_judge([pair for pair, bearing in zip(pairs, evident, strict=True) if bearing is None], models))
    return [bearing or next(judged) for bearing in evident]


def compare(pairs: Sequence[tuple[Claim, Claim]], encoder: LocalEncoder | None) -> list[Comparison]:
    vectors = {claim.text: claim.vector for pair in pairs for claim in pair}
    words = {text: Words.of(text) for text in vectors}
    meanings = _meanings(vectors, encoder) if encoder else None
    texts = [(old.text, new.text) for old, new in pairs]
    return [
        Comparison.of((words[old], words[new]), (meanings[old], meanings[new]) if meanings else None)
        for old, new in texts
    ]


def plausible(screened: Floats) -> list[int]:
    """The rows of the screen's logits that are worth a closer reading."""
    return [row for row, (_, both, _) in enumerate(probabilities(screened)) if 1 - both >= PLAUSIBLE]


def _evident(old: str, new: str) -> Bearing | None:
    """The bearing, where it takes no model to see it."""
    if wording(old) == wording(new):
        return Bearing(same=1.0)
    if max(len(old), len(new)) > LONGEST:
        return Bearing()
    (one, said), (other, answered) = leading_name(old), leading_name(new)
    if one and other and wording(one) != wording(other) and all(map(_FIRST_PERSON.search, (said, answered))):
        return Bearing()
    return None


def _judge(pairs: Sequence[tuple[Claim, Claim]], models: Models) -> list[Bearing]:
    if not pairs:
        return []
    encoder = models.local.get()
    screen = load_screen(with_meaning=encoder is not None)
    screened = screen.logits(compare(pairs, encoder))
    logits = screen.alone(screened)
    if encoder and (rows := plausible(screened)) and (entailment := models.entailment.get()):
        for row, read in zip(rows, _read([pairs[row] for row in rows], entailment), strict=True):
            if read is not None:
                logits[row] = screen.blended(screened[row], read)
    return [Bearing(same, replaces) for same, _, replaces in probabilities(logits).tolist()]


def _read(pairs: Sequence[tuple[Claim, Claim]], entailment: Entailment) -> list[Floats | None]:
    return in_parallel(lambda pair: entailment.logits(pair[0].text, pair[1].text), pairs)


def _meanings(vectors: dict[str, Vector | None], encoder: LocalEncoder) -> dict[str, Meaning]:
    known = {text: vector.values for text, vector in vectors.items() if vector and vector.encoder == encoder.name}
    missing = [text for text in vectors if text not in known]
    known |= zip(missing, encoder.encode(missing), strict=True)
    return {text: Meaning.of(text, sentence, encoder.model) for text, sentence in known.items()}
