"""Pairs as a store would offer them: each statement with its nearest neighbours, nearly all of them unrelated."""

import random
import re
import shelve
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from memsift.inference.encoder import LocalEncoder
from memsift.inference.judge import Claim
from memsift.inference.models import Vector
from training.judge_pairs import BOTH, DATA, Group, Pair, Split, split_of

NEAREST = 12
_TURN = re.compile(r"^[uan+] \| (?:chat|\w+:\w+) \| \^?(.+)$", re.MULTILINE)


class Claims:
    """Texts with their vectors, which are kept between runs."""

    def __init__(self, encoder: LocalEncoder, folder: Path) -> None:
        self.encoder = encoder
        self._path = str(folder / encoder.name)

    def of(self, texts: Iterable[str]) -> dict[str, Claim]:
        with shelve.open(self._path) as known:
            claims = {}
            for text in dict.fromkeys(texts):
                if text not in known:
                    [known[text]] = self.encoder.encode([text])
                claims[text] = Claim(text, Vector(self.encoder.name, known[text]))
            return claims

    def paired(self, pairs: Sequence[Pair]) -> list[tuple[Claim, Claim]]:
        claims = self.of(text for pair in pairs for text in (pair.old, pair.new))
        return [(claims[pair.old], claims[pair.new]) for pair in pairs]


def neighbours(groups: Sequence[Group], split: Split, claims: Claims, each: int, chance: random.Random) -> list[Pair]:
    """Labelled "both" unseen. A few are wrong: two groups may each say where "I" live."""
    grouped = {text: group.old for group in groups for text in (group.old, *(pair.new for pair in group.pairs))}
    turns = [text for text in _turns() if split_of(text) == split]
    pools = [grouped | {text: text for text in turns}]
    # A shared name brings any two sentences closer.
    for name, english in (("Marta: ", True), ("Desmond: ", True), ("小婷：", False)):
        own = [text for text in turns if text.isascii() == english]
        pools.append({name + text: text for text in own[len(pools) % 2 :: 2]})
    return [pair for pool in pools for pair in _nearest(pool, claims, each, chance)]


def _turns() -> list[str]:
    lines = [line for path in sorted((DATA / "turns").glob("*.txt")) for line in _TURN.findall(path.read_text("utf-8"))]
    return [line.rpartition("«")[2].partition("»")[0] for line in lines]


def _nearest(pool: dict[str, str], claims: Claims, each: int, chance: random.Random) -> Iterable[Pair]:
    texts, owners = list(pool), np.unique(list(pool.values()), return_inverse=True)[1]
    vectors = np.stack([claim.vector.values for claim in claims.of(texts).values()])
    for start in range(0, len(texts), 1000):
        for row, likeness in enumerate(vectors[start : start + 1000] @ vectors.T, start):
            nearest = np.argpartition(np.where(owners == owners[row], 1, -likeness), NEAREST)[:NEAREST]
            yield from (Pair(texts[other], texts[row], BOTH) for other in chance.sample(sorted(nearest), each))
