"""Long work is a generator of steps, so that a request can report progress and the worker can interleave it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Step:
    doing: str
    done: int = 0
    total: int | None = None


Work = Generator[Step, None, Result]


def finish(work: Work[Result], watch: Callable[[Step], object] = lambda _: None) -> Result:
    while True:
        try:
            watch(next(work))
        except StopIteration as end:
            result: Result = end.value
            return result
