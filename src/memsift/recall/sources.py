"""Finding the very words in what was retained, whether or not they became a memory."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from memsift.domain.bank import Audience, Bank
from memsift.domain.source import Passage
from memsift.language.text import fold, wording_digest
from memsift.language.words import STOP_WORDS, tokens
from memsift.store.index import rarity
from memsift.store.store import Transaction

MOST_WORDS = 16
LEAST_SHARE = 0.6


@dataclass(frozen=True, slots=True)
class Match:
    passage: Passage
    verbatim: bool
    before: list[Passage]
    after: list[Passage]


def search_sources(
    tx: Transaction, bank: Bank, text: str, audience: Audience, *, document: int | None, limit: int, around: int
) -> list[Match]:
    """The passages that hold the text as it is, newest first; or, if none does, those with most of its words."""
    found = tx.passages.holding(bank.key, {fold(text): 1}, 1, audience, document, limit)
    verbatim = bool(found)
    words = [word for word in dict.fromkeys(tokens(text)) if word not in STOP_WORDS][:MOST_WORDS]
    if words and not found:
        total, counts = tx.passages.count_holding(bank.key, words)
        # A word that is nowhere would otherwise outweigh those that are there.
        weights = {word: rarity(max(count, 1), max(total, 1)) for word, count in zip(words, counts, strict=True)}
        found = tx.passages.holding(bank.key, weights, LEAST_SHARE * sum(weights.values()), audience, document, limit)
    matches = []
    for passage in found:
        at = passage.position or 0
        before = tx.passages.between(passage.document, at - around, at - 1, audience)
        after = tx.passages.between(passage.document, at + 1, at + around, audience)
        matches.append(Match(passage, verbatim, before, after))
    return matches


def marked(tx: Transaction, bank: Bank, passages: Iterable[Passage]) -> dict[int, str]:
    """Each passage's text, with a note after every sentence that a person has ruled wrong."""
    texts = {passage.key: passage.text for passage in passages}
    evidence = tx.evidence.in_passages(texts)
    rulings = defaultdict(list)
    for ruling in tx.rulings.on(link.memory for link in evidence):
        rulings[ruling.memory].append(ruling)
    for link in evidence:
        ruled = rulings.get(link.memory, [])
        # What is said after an edit may support the edited text.
        words = wording_digest(link.text, bank.salt) if ruled else None
        if against := [each for each in ruled if each.verdict != "edited" or each.digest == words or link.ruled_out]:
            note = f" [ruled wrong: {against[-1].verdict} on {against[-1].made_at:%Y-%m-%d}]"
            before, sentence, after = texts[link.passage].partition(link.sentence)
            texts[link.passage] = before + sentence + note + after
    return texts
