"""Long work is a generator of steps, so that a request can report progress and the worker can interleave it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

from memsift.services import Services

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


class Tracker:
    """Runs work to its end, while other requests ask which step each bank's work has reached."""

    def __init__(self) -> None:
        self._steps: WeakKeyDictionary[Services, dict[str, Step]] = WeakKeyDictionary()

    def run(self, services: Services, bank_id: str, work: Work[Result]) -> Result:
        steps = self._steps.setdefault(services, {})
        try:
            return finish(work, lambda step: steps.update({bank_id: step}))
        finally:
            steps.pop(bank_id, None)

    def current(self, services: Services, bank_id: str) -> Step | None:
        return self._steps.get(services, {}).get(bank_id)
