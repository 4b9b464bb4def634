"""Ranked memories, and how many of them a budget of tokens has room for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from memsift.domain.memory import Memory
from memsift.recall.ranking import Ranking, Score
from memsift.text.normalize import count_tokens

SHORT_MEMORY = 16
_READ_AT_ONCE = 40

Reader = Callable[[Iterable[int]], dict[int, Memory]]


@dataclass(frozen=True, slots=True)
class Result:
    memory: Memory
    score: Score
    sources: tuple[Memory, ...] = ()
    """The facts under an observation."""


def read_enough(read: Reader, ranking: Ranking, tokens: float) -> list[Result]:
    """Read ranked memories until they fill the budget, since reading costs more than ranking."""
    ranked: list[Result] = []
    overflowed = False
    while scores := dict(islice(ranking, _READ_AT_ONCE)):
        found = read(scores)
        for memory in (found[key] for key in scores if key in found):
            ranked.append(Result(memory, scores[memory.key]))
            cost = count_tokens(memory.text) if memory.state == "valid" else 0
            if cost <= tokens:
                tokens -= cost
            else:
                overflowed = True
        if overflowed and tokens < 2 * SHORT_MEMORY:
            break
    return ranked


def within_budget(ranked: list[Result], tokens: int) -> list[Result]:
    if tokens <= 0:
        return []
    chosen = []
    for result in ranked:
        if (cost := count_tokens(result.memory.text)) <= tokens:
            chosen.append(result)
            tokens -= cost
    return chosen or ranked[:1]
