"""The judge: whether a later statement repeats an earlier one, replaces it, or is compatible with it.

A cheap screen scores every pair. The entailment model, far more costly, reads only the plausible ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from memsift.domain.statement import Relation
from memsift.models.comparison import LONGEST, Comparison, Meaning, Words
from memsift.models.encoder import LocalEncoder
from memsift.models.entailment import Entailment
from memsift.models.registry import Models, Vector
from memsift.models.screen import load_screen
from memsift.models.tagger import softmax
from memsift.models.transformer import Floats, in_parallel
from memsift.text.normalize import wording
from memsift.text.transcripts import leading_name
from memsift.text.words import FIRST_PERSON

PLAUSIBLE = 0.02
WORTH_THE_WAIT = 0.1
ACROSS_SPEAKERS = 0.15  # Two people on one topic look alike to the screen, but are seldom related.


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    vector: Vector | None


class Judge(Protocol):
    def __call__(self, pairs: Sequence[tuple[Claim, Claim]], *, budget: int | None = None) -> list[Relation]:
        """How the second claim of each pair relates to the first, which was made earlier."""


def relations(pairs: Sequence[tuple[Claim, Claim]], models: Models, budget: int | None = None) -> list[Relation]:
    """The local judge.

    Beyond the `budget` likeliest pairs, the entailment model reads only those that score WORTH_THE_WAIT or more.
    """
    evident = [_evident(old.text, new.text) for old, new in pairs]
    open_ones = [pair for pair, relation in zip(pairs, evident, strict=True) if relation is None]
    judged = iter(_judge(open_ones, models, budget))
    return [relation or next(judged) for relation in evident]


def claims_of(texts: Sequence[str], models: Models) -> list[Claim]:
    """Claims with their vectors computed once, for texts that will each be in several pairs."""
    if (encoder := models.backbone.get()) is None:
        return [Claim(text, None) for text in texts]
    vectors = encoder.encode([text[:LONGEST] for text in texts])
    return [Claim(text, Vector(encoder.name, values)) for text, values in zip(texts, vectors, strict=True)]


def compare(pairs: Sequence[tuple[Claim, Claim]], encoder: LocalEncoder) -> list[Comparison]:
    vectors = {claim.text: claim.vector for pair in pairs for claim in pair}
    words = {text: Words.of(text) for text in vectors}
    meanings = _meanings(vectors, encoder)
    texts = [(old.text, new.text) for old, new in pairs]
    return [Comparison.of((words[old], words[new]), (meanings[old], meanings[new])) for old, new in texts]


def plausible(screened: Floats) -> list[int]:
    """The rows of the screen's logits that are worth passing to the entailment model."""
    return [row for row, (_, both, _) in enumerate(softmax(screened)) if 1 - both >= PLAUSIBLE]


def _evident(old: str, new: str) -> Relation | None:
    """The relation if simple rules decide it, or else None."""
    if wording(old) == wording(new):
        return Relation(same=1.0)
    if max(len(old), len(new)) > LONGEST:
        return Relation()
    if _speakers_differ(old, new) and all(FIRST_PERSON.search(leading_name(text)[1]) for text in (old, new)):
        return Relation()
    return None


def _speakers_differ(old: str, new: str) -> bool:
    (one, _), (other, _) = leading_name(old), leading_name(new)
    return bool(one and other) and wording(one) != wording(other)


def _worth_reading(pairs: Sequence[tuple[Claim, Claim]], screened: Floats, budget: int | None) -> list[int]:
    rows = plausible(screened)
    if budget is None:
        return rows
    suspicion = 1 - softmax(screened)[:, 1]
    suspicion[[row for row in rows if _speakers_differ(pairs[row][0].text, pairs[row][1].text)]] *= ACROSS_SPEAKERS
    rows.sort(key=lambda row: -suspicion[row])
    return [row for place, row in enumerate(rows) if place < budget or suspicion[row] >= WORTH_THE_WAIT]


def _judge(pairs: Sequence[tuple[Claim, Claim]], models: Models, budget: int | None) -> list[Relation]:
    if not pairs or (encoder := models.backbone.get()) is None:
        return [Relation()] * len(pairs)
    screen, comparisons = load_screen(), compare(pairs, encoder)
    screened = screen.logits(comparisons)
    logits, rows = screen.alone(screened), _worth_reading(pairs, screened, budget)
    if rows and (entailment := models.entailment.get()):
        for row, read in zip(rows, _read([pairs[row] for row in rows], entailment), strict=True):
            if read is not None:
                logits[row] = screen.blended(screened[row], read)
        rows = []
    chances = enumerate(softmax(logits).tolist())
    return [Relation(same, replaces, comparisons[row].cosine, row in rows) for row, (same, _, replaces) in chances]


def _read(pairs: Sequence[tuple[Claim, Claim]], entailment: Entailment) -> list[Floats | None]:
    return in_parallel(lambda pair: entailment.logits(pair[0].text, pair[1].text), pairs)


def _meanings(vectors: dict[str, Vector | None], encoder: LocalEncoder) -> dict[str, Meaning]:
    known = {text: vector.values for text, vector in vectors.items() if vector and vector.encoder == encoder.name}
    missing = [text for text in vectors if text not in known]
    known |= zip(missing, encoder.encode(missing), strict=True)
    return {text: Meaning.of(text, sentence, encoder.model) for text, sentence in known.items()}
