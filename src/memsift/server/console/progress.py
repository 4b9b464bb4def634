"""Running long work in a request, while the page that asked for it polls for how far it is."""

from typing import TypeVar
from weakref import WeakKeyDictionary

from memsift.audit.progress import Step, Work, finish
from memsift.server.console.visit import Visit
from memsift.services import Services

Result = TypeVar("Result")
_steps: WeakKeyDictionary[Services, dict[str, Step]] = WeakKeyDictionary()


def watched(visit: Visit, work: Work[Result]) -> Result:
    steps = _steps.setdefault(visit.services, {})
    try:
        return finish(work, lambda step: steps.update({visit.bank_id: step}))
    finally:
        steps.pop(visit.bank_id, None)


def current_step(visit: Visit) -> Step | None:
    return _steps.get(visit.services, {}).get(visit.bank_id)
