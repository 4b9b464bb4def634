"""Pairs as a store would offer them: each statement with its nearest neighbours, nearly all of them unrelated."""

import random
import re
import shelve
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from memsift.models.encoder import LocalEncoder
from memsift.models.judge import Claim
from memsift.models.registry import Vector
from training.judge_pairs import BOTH, DATA, Group, Pair, Split
from training.splits import split_of

NEAREST, BANK = 12, 100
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


def neighbours(groups: Sequence[Group], split: Split, claims: Claims, rounds: int, chance: random.Random) -> list[Pair]:
    """Labelled "both" unseen. The banks are small, so that two statements in one seldom say where "I" live."""
    turns = [text for text in _turns() if split_of(text) == split]
    pairs: list[Pair] = []
    for _ in range(rounds):
        # One statement from a group, since the others bear on it.
        texts = [chance.choice([group.old, *(pair.new for pair in group.pairs)]) for group in groups]
        texts += chance.sample(turns, len(groups))
        chance.shuffle(texts)
        for start in range(0, len(texts) - BANK + 1, BANK):
            pairs += _nearest(texts[start : start + BANK], claims, 4, chance)
    return pairs


def compatible(claims: Claims, each: int, chance: random.Random) -> list[Pair]:
    """Neighbours within one person's or one team's statements, which were written so that all of them hold."""
    return [pair for block in _blocks("lives") for pair in _nearest(block, claims, each, chance)]


def mistaken() -> list[Pair]:
    """Neighbours that both hold, of kinds that a judge trained without them got wrong."""
    return [Pair(old, new, BOTH) for old, new in _blocks("mistaken")]


def chatter(split: Split, claims: Claims, each: int, chance: random.Random) -> list[Pair]:
    """Neighbours in a long dialogue, where a shared name and a few subjects bring all sentences close."""
    turns = [text for text in _turns() if split_of(text) == split]
    english, chinese = ([text for text in turns if text.isascii() == wanted] for wanted in (True, False))
    speakers = {"Marta: ": english[1::2], "Desmond: ": english[::2], "小婷：": chinese[1::2]}
    banks = [[name + text for text in texts] for name, texts in speakers.items()]
    return [pair for bank in banks for pair in _nearest(bank, claims, each, chance)]


def _blocks(name: str) -> list[list[str]]:
    text = (DATA / "pairs" / "compatible" / f"{name}.txt").read_text("utf-8")
    return [block.splitlines() for block in text.split("\n\n")]


def _turns() -> list[str]:
    lines = [line for path in sorted((DATA / "turns").glob("*.txt")) for line in _TURN.findall(path.read_text("utf-8"))]
    return [line.rpartition("«")[2].partition("»")[0] for line in lines]


def _nearest(texts: Sequence[str], claims: Claims, each: int, chance: random.Random) -> Iterable[Pair]:
    bank = list(claims.of(texts).values())
    vectors = np.stack([claim.vector.values for claim in bank])
    for new, likeness in zip(bank, vectors @ vectors.T, strict=True):
        nearest = np.argsort(-likeness)[1 : NEAREST + 1].tolist()
        yield from (Pair(bank[row].text, new.text, BOTH) for row in chance.sample(nearest, each))
