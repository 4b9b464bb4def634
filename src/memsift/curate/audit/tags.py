"""Finding redundant tags and contexts, and the broader ones to merge them into."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from memsift.domain.bank import PROVENANCE_PREFIXES, Bank
from memsift.domain.memory import Memory
from memsift.retain.item import LASTING_TAGS, PASSING_TAGS
from memsift.text.normalize import HAN, fold

FEWEST_ROWS = 10
SAME_ROWS = 0.9
FEWEST_USES = 3  # For a name that others are merged into.
LONGEST_NAME = 40  # A longer context is a description, whose words are worth keeping.

_UNIT = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")


@dataclass(frozen=True, slots=True)
class Folds:
    uses: Counter[str] = field(default_factory=Counter)
    contradictions: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """Tags that cannot all be true of one memory, and how many memories have them all."""
    redundant: dict[str, str] = field(default_factory=dict)
    """Each tag that is on nearly the same memories as another, and that other."""
    lone_tags: dict[str, str | None] = field(default_factory=dict)
    lone_contexts: dict[str, str | None] = field(default_factory=dict)
    """`lone_tags` and `lone_contexts` map each name used once to the common name that it starts with, if any."""

    def tags_of(self, memory: Memory) -> list[str]:
        dropped = _contradiction(memory.tags) if self.contradictions else ()
        kept = (self.lone_tags.get(tag) or tag for tag in memory.tags if tag not in dropped)
        return list(dict.fromkeys(self.redundant.get(tag, tag) for tag in kept))

    def context_of(self, memory: Memory) -> str:
        return self.lone_contexts.get(memory.context) or memory.context


def find_folds(bank: Bank, memories: Sequence[Memory]) -> Folds:
    """Find the tags and contexts to merge or drop. Isolating and provenance tags are left alone."""
    untouched = (*bank.config.isolating_tag_prefixes, *PROVENANCE_PREFIXES)
    rows = defaultdict(set)
    for memory in memories:
        for tag in memory.tags:
            if not tag.startswith(untouched):
                rows[tag].add(memory.key)
    uses = Counter({tag: len(keys) for tag, keys in rows.items()})
    contradictions = Counter(found for memory in memories if (found := _contradiction(memory.tags)))
    dropped = {tag for tags in contradictions for tag in tags}
    return Folds(
        uses,
        contradictions,
        _redundant(rows, dropped),
        # `customer:acme-east` is an identifier, however rare, and no narrower spelling of `customer:acme`.
        _lone(Counter({tag: count for tag, count in uses.items() if ":" not in tag and tag not in dropped})),
        _lone(Counter(memory.context for memory in memories if 0 < len(memory.context) <= LONGEST_NAME)),
    )


def _contradiction(tags: list[str]) -> tuple[str, ...]:
    lasting, passing = ([tag for tag in tags if tag.casefold() in names] for names in (LASTING_TAGS, PASSING_TAGS))
    return (*sorted(lasting), *sorted(passing)) if lasting and passing else ()


def _redundant(rows: dict[str, set[int]], dropped: set[str]) -> dict[str, str]:
    common = [tag for tag, keys in rows.items() if len(keys) >= FEWEST_ROWS and tag not in dropped]
    kept: dict[int, list[str]] = defaultdict(list)
    folded = {}
    for tag in sorted(common, key=lambda tag: (-len(rows[tag]), tag)):
        ours = rows[tag]
        sharing = dict.fromkeys(other for key in sorted(ours) for other in kept[key])
        if twin := next((t for t in sharing if len(ours & rows[t]) >= SAME_ROWS * len(ours | rows[t])), None):
            folded[tag] = twin
        else:
            for key in ours:
                kept[key].append(tag)
    return folded


def _lone(uses: Counter[str]) -> dict[str, str | None]:
    broad = {_units(name): name for name, count in reversed(uses.most_common()) if count >= FEWEST_USES}
    return {
        name: next((broad[run] for run in _runs(_units(name)) if run in broad), None)
        for name, count in uses.items()
        if count == 1
    }


def _units(name: str) -> tuple[str, ...]:
    """Words and Chinese characters. The signs that tell C from C++ and C# count as letters."""
    return tuple(_UNIT.findall(fold(name).replace("+", "plus").replace("#", "sharp")))


def _runs(units: tuple[str, ...]) -> Iterable[tuple[str, ...]]:
    """A name's prefixes, longest first. Suffixes are not used, since they may be negated, as in `not-urgent`."""
    return (units[:size] for size in range(len(units), 0, -1))
