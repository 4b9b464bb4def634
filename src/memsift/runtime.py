"""Starting and stopping the background work: the encoder, the workers and their chores."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from memsift.curate import upkeep
from memsift.curate.upkeep import WeeklyAudit
from memsift.domain.errors import StoreError
from memsift.domain.job import Job
from memsift.jobs.search_tables import SearchTableKeeper
from memsift.jobs.worker import Chore, Lane
from memsift.llm import jobs, refresh
from memsift.recall.indexing import Indexer
from memsift.retain.llm_queue import hand_to_llm
from memsift.retain.process import process
from memsift.retain.vectors import fill_ruling_vectors, fill_vectors
from memsift.services import Services
from memsift.webhooks.delivery import deliver_due
from memsift.webhooks.events import announced


@contextmanager
def running(services: Services) -> Iterator[None]:
    services.models.encoder.get(wait=0)
    _start_worker(services)
    _start_llm_worker(services)
    services.webhook_worker.start(Lane(chores=[Chore(partial(deliver_due, services), 1, exclusive="webhooks")]))
    if services.settings.database_url and not services.is_brief:
        keeper = SearchTableKeeper(services.store, services.models, services.settings.large_bank)
        services.search_worker.start(Lane(chores=[Chore(keeper, 2, exclusive="search-tables")]))
    try:
        yield
    finally:
        for worker in (services.worker, services.llm_worker, services.webhook_worker, services.search_worker):
            worker.stop()
        with suppress(StoreError):
            upkeep.count_recalls(services)
        services.store.close()


def _start_worker(services: Services) -> None:
    every = services.settings.upkeep_seconds
    steps = {"batch_retain": announced(services, partial(_retain_step, services))}
    indexing = [
        Chore(partial(fill_vectors, services), 1, exclusive="vectors"),
        Chore(partial(fill_ruling_vectors, services), 1, exclusive="ruling-vectors"),
        Chore(Indexer(services), 1, exclusive="source-index"),
    ]
    scheduled = [
        Chore(partial(upkeep.count_recalls, services), 30),
        Chore(services.models.unload_idle, 30),
        Chore(partial(upkeep.back_up_daily, services), every, exclusive="backup"),
        Chore(partial(upkeep.purge_expired, services), every, exclusive="purge"),
        Chore(partial(upkeep.rerun_checks, services), every, exclusive="checks"),
        Chore(WeeklyAudit(services), every, exclusive="audit"),
    ]
    # On PostgreSQL a second lane serves the other banks while the first waits for one bank's lock.
    live = [Lane(steps, bulk=False) for _ in range(2 if services.settings.database_url else 1)]
    services.worker.start(*live, Lane(steps, indexing, bulk=True), Lane(chores=scheduled))


def _retain_step(services: Services, job: Job) -> bool:
    return process(services, job) or hand_to_llm(services, job)


def _start_llm_worker(services: Services) -> None:
    every = services.settings.upkeep_seconds
    chores = [
        Chore(partial(refresh.queue_due, services), min(every, 10), exclusive="mental-models"),
        Chore(partial(jobs.drop_old_requests, services), every, exclusive="llm-requests"),
    ]
    services.llm_worker.start(Lane(jobs.steps(services), [] if services.is_brief else chores))
