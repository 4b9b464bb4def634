"""Finding the very words in what was retained, whether or not they became a memory."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from memsift.domain.bank import Audience, Bank
from memsift.domain.history import Ruling
from memsift.domain.memory import Evidence
from memsift.domain.source import Passage
from memsift.store.scorable import rarity
from memsift.store.store import Transaction
from memsift.text.normalize import fold, wording_digest
from memsift.text.striking import sentences
from memsift.text.words import STOP_WORDS, tokens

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
        weights = {word: rarity(count, total) for word, count in zip(words, counts, strict=True)}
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
    passages = list(passages)
    rulings = tx.rulings.in_force(bank.key) if passages else []
    if not rulings:
        return {passage.key: passage.text for passage in passages}
    links, parts = defaultdict(list), tx.parts.by_key(passage.part for passage in passages)
    for link in tx.evidence.in_passages(passage.key for passage in passages):
        links[link.passage].append(link)
    texts = {}
    for passage in passages:
        part, text = parts.get(passage.part or 0), passage.text
        in_scope = [ruling for ruling in rulings if part and bank.same_scope(ruling, part)]
        for sentence, ruling in _ruled_wrong(text, links[passage.key], in_scope, bank.salt).items():
            before, found, after = text.partition(sentence)
            text = f"{before}{found} [ruled wrong: {ruling.verdict} on {ruling.made_at:%Y-%m-%d}]{after}"
        texts[passage.key] = text
    return texts


def _ruled_wrong(text: str, links: list[Evidence], rulings: list[Ruling], salt: str) -> dict[str, Ruling]:
    """A sentence that supports a memory follows that memory. Any other is known by its words."""
    by_words = {ruling.digest: ruling for ruling in rulings}
    unlinked = [
        each for each in sentences(text) if not any(each in link.sentence or link.sentence in each for link in links)
    ]
    wrong = {each: by_words[words] for each in unlinked if (words := wording_digest(each, salt)) in by_words}
    for link in links:
        for ruling in (each for each in rulings if each.memory == link.memory):
            # What is said after an edit may support the edited text.
            if ruling.verdict != "edited" or link.ruled_out or ruling.digest == wording_digest(link.text, salt):
                wrong[link.sentence] = ruling
    return wrong
