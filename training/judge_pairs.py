"""Reading the labelled pairs, splitting them by group, and deriving more from each group."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal, NamedTuple

from memsift.text.words import STOP_WORDS, tokens
from training.splits import split_of

DATA = Path(__file__).with_name("data")
LABELS = ("same", "both", "replaces")
SAME, BOTH, REPLACES = range(3)

Split = Literal["train", "tuning", "test"]


class Pair(NamedTuple):
    old: str
    new: str
    label: int


@dataclass
class Group:
    old: str
    source: str
    pairs: list[Pair] = field(default_factory=list)

    def later(self, label: int) -> list[str]:
        return [pair.new for pair in self.pairs if pair.label == label]


def read_groups(split: Split) -> list[Group]:
    groups: list[Group] = []
    for path in sorted((DATA / "pairs").glob("*.txt")):
        for line in filter(None, path.read_text("utf-8").splitlines()):
            label, text = line.split(" | ", 1)
            if label == "old":
                groups.append(Group(text, path.stem))
            else:
                groups[-1].pairs.append(Pair(groups[-1].old, text, LABELS.index(label)))
    return [group for group in groups if split_of(group.old) == split]


def written(groups: Sequence[Group]) -> list[Pair]:
    return [pair for group in groups for pair in group.pairs]


def derived(groups: Sequence[Group], chance: random.Random, each: int) -> list[Pair]:
    """Up to `each` of the pairs that follow from every group."""
    options = [list(_implied(group)) for group in groups]
    return [pair for implied in options for pair in chance.sample(implied, min(each, len(implied)))]


def _implied(group: Group) -> Iterator[Pair]:
    others = [text for text in group.later(BOTH) if _changes_subject(group.old, text)]
    # Only the first rewording is sure to say all that the old statement does.
    for twin in group.later(SAME)[:1]:
        yield Pair(twin, group.old, SAME)
        yield from (Pair(twin, pair.new, pair.label) for pair in group.pairs if pair.new != twin)
        yield from (Pair(other, twin, BOTH) for other in others)
    for update in group.later(REPLACES):
        # These teach that news of a change retires nothing about another subject.
        yield from (Pair(other, update, BOTH) for other in others)
        if SequenceMatcher(None, tokens(group.old), tokens(update)).ratio() >= 0.6:
            yield Pair(update, group.old, REPLACES)
            yield from (Pair(update, twin, REPLACES) for twin in group.later(SAME)[:1])


def _changes_subject(old: str, new: str) -> bool:
    before, after = tokens(old), tokens(new)
    matcher = SequenceMatcher(None, before, after)
    swaps = [(start, end) for kind, start, end, _, _ in matcher.get_opcodes() if kind == "replace"]
    if not swaps or matcher.ratio() < 0.5:
        return False
    start, end = swaps[0]
    return end <= len(before) / 2 and not set(before[start:end]) <= STOP_WORDS
