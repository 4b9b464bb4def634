"""Starting and stopping the background: the encoder, the worker and its schedule."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from memsift.audit.weekly import WeeklyAudit
from memsift.curate import upkeep
from memsift.curate.observations import consolidate
from memsift.jobs.worker import Chore
from memsift.retain.process import process
from memsift.retain.vectors import fill_vectors
from memsift.services import Services
from memsift.webhooks.delivery import deliver_due
from memsift.webhooks.events import announced


@contextmanager
def running(services: Services) -> Iterator[None]:
    services.models.encoder.get(wait=0)
    steps = {"batch_retain": partial(process, services), "consolidation": partial(consolidate, services)}
    every = services.settings.upkeep_seconds
    chores = [
        Chore(partial(fill_vectors, services), 1),
        Chore(partial(upkeep.count_recalls, services), 10),
        Chore(services.models.unload_idle, 30),
        Chore(partial(upkeep.back_up_daily, services), every),
        Chore(partial(upkeep.purge_expired, services), every),
        Chore(partial(upkeep.rerun_checks, services), every),
        Chore(WeeklyAudit(services), every),
    ]
    services.worker.start({name: announced(services, step) for name, step in steps.items()}, chores)
    services.webhook_worker.start({}, [Chore(partial(deliver_due, services), 1)])
    try:
        yield
    finally:
        for worker in (services.worker, services.llm_worker, services.webhook_worker):
            worker.stop()
        upkeep.count_recalls(services)
        services.store.close()
