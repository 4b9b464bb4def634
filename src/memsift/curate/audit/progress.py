"""Progress of audits and cleanings. Each is a generator of steps, so the worker can run jobs between them."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

from memsift.services import Services

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Progress:
    doing: str
    done: int = 0
    total: int | None = None


Work = Generator[Progress, None, Result]


_running: WeakKeyDictionary[Services, dict[str, Progress]] = WeakKeyDictionary()


def run(services: Services, bank_id: str, work: Work[Result]) -> Result:
    """Run the work to its end. Meanwhile, other requests can read its progress with `current`."""
    by_bank = _running.setdefault(services, {})
    try:
        while True:
            by_bank[bank_id] = next(work)
    except StopIteration as end:
        result: Result = end.value
        return result
    finally:
        by_bank.pop(bank_id, None)


def current(services: Services, bank_id: str) -> Progress | None:
    return _running.get(services, {}).get(bank_id)
