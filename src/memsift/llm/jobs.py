"""The steps of the LLM's jobs: a bounded number of attempts, and no operation kept waiting for a retry."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from memsift.domain.history import SYSTEM
from memsift.domain.job import DEFERRED, Job, JobType
from memsift.domain.llm import FAULTS, TOO_LONG, UNSERVED, Fault, LlmError, Purpose
from memsift.domain.mental_model import MentalModel
from memsift.domain.selection import MemoryFilter, Paging
from memsift.jobs.worker import Step
from memsift.llm import observe, refresh, reread
from memsift.llm.calls import Caller, start_of_day
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.store.store import NO_BANK, Transaction
from memsift.webhooks.events import announced

MOST_ATTEMPTS = 3
RETRY_WAITS = (timedelta(minutes=1), timedelta(minutes=10))
TIMEOUT = timedelta(days=7)
"""How long a job waits for a provider that serves nothing."""
REQUESTS_KEPT = timedelta(days=90)

# Each deletes its job, or makes it due again, in the transaction that writes its result.
_WORK: dict[JobType, tuple[Purpose, Callable[[Caller, Job], None]]] = {
    "extract": ("retain", reread.reread),
    "observe": ("consolidation", observe.observe),
    "refresh": ("refresh_mental_model", refresh.refresh),
}


def steps(services: Services) -> dict[str, Step]:
    """The step for each job type. A single-command process runs only the jobs that its operations wait for."""
    kinds: tuple[JobType, ...] = () if services.is_brief else DEFERRED if services.llm else ("refresh",)
    return {
        **dict.fromkeys(kinds, partial(attempt, services)),
        "retain": partial(await_children, services),
        "refresh_mental_model": partial(refresh_now, services),
        "consolidation": announced(services, partial(consolidate, services)),
    }


def attempt(services: Services, job: Job) -> bool:
    """Make one attempt at a job. It is counted first, so that a job that crashes the process cannot loop."""
    purpose, work = _WORK[job.type]
    with services.store.write(job.bank) as tx:
        if job.failures >= MOST_ATTEMPTS:
            _give_up(tx, job)
            return False
        tx.jobs.update(job.key, failures=job.failures + 1)
    try:
        work(Caller(services, job.bank, purpose, job.parent), job)
    except LlmError as error:
        with services.store.write(job.bank) as tx:
            _after_failure(services, tx, job, error.fault)
    return False


def await_children(services: Services, operation: Job) -> bool:
    """The step of an operation that waits for the first attempt at each of its jobs that is due."""
    with services.store.read() as tx:
        due = [job for job in tx.jobs.children(operation.id) if job.due_at <= services.clock()]
    if due:
        attempt(services, due[0])
        return True
    if operation.type == "retain":  # Hand it back to the retain worker to finish.
        with services.store.write(operation.bank) as tx:
            tx.jobs.update(operation.key, type="batch_retain")
        services.worker.wake()
    return operation.type == "retain"


def refresh_now(services: Services, operation: Job) -> bool:
    """The step of a requested refresh. The operation fails if the first attempt does, though the job is retried."""
    with services.store.write(operation.bank) as tx:
        if not _unrefreshed(tx, operation):
            return False
        now = services.clock()
        afresh = {"status": "pending", "due_at": now, "created_at": now, "failures": 0, "error": None}
        tx.jobs.defer(operation.bank, "refresh", operation.subject, now, parent=operation.id, **afresh)
    while await_children(services, operation):
        pass
    with services.store.write(operation.bank) as tx:
        if (model := _unrefreshed(tx, operation)) and not tx.jobs.is_cancelled(operation.id):
            now, cause = services.clock(), FAULTS[model.fault] if model.fault else "its memories kept changing"
            tx.jobs.update(operation.key, status="failed", error=cause, updated_at=now, completed_at=now)
    return False


def consolidate(services: Services, job: Job) -> bool:
    """Make episodes' observations again, and have the LLM do now all that it would have done later."""

    def retains_are_done() -> bool:
        with services.store.read() as tx:
            return all(each.type != "batch_retain" or each.key > job.key for each in tx.jobs.unfinished(job.bank))

    if not services.worker.wait(retains_are_done, 1):
        return True
    with services.store.read() as tx:
        bank = tx.banks.get(job.bank)
        is_first = not tx.actions.page(job.bank, paging=Paging(0), operation_id=job.id).total
    if is_first and bank:
        with journaled(services, bank.id, "consolidation", SYSTEM, operation_id=job.id) as journal:
            journal.episodes.update(episode.key for episode in journal.tx.episodes.solved(bank.key))
    if services.llm is None:
        return False
    with services.store.write(job.bank) as tx:
        now, bank = services.clock(), tx.banks.get(job.bank)
        if is_first and bank and bank.config.enable_observations:
            for fact in filter(observe.is_observable, tx.memories.page(bank.key, MemoryFilter(), now).items):
                tx.jobs.defer(bank.key, "observe", fact.key, now)
        # Later steps take only the jobs that this one caused, or a busy bank would keep it open for ever.
        for job_of_bank in tx.jobs.deferred(job.bank):
            if is_first or (not job_of_bank.error and (job_of_bank.type == "observe" or job_of_bank.parent == job.id)):
                tx.jobs.update(job_of_bank.key, due_at=now, parent=job.id)
    return await_children(services, job)


def retry_now(services: Services, bank_id: str) -> int:
    """End the wait of a bank's jobs that are backing off."""
    with services.store.write(bank_id) as tx:
        failed = [job for job in tx.jobs.deferred(tx.banks.named(bank_id).key) if job.error and job.status == "pending"]
        for job in failed:
            tx.jobs.update(job.key, due_at=services.clock())
    if services.llm:
        services.llm.pause.end()
        services.llm_worker.wake()
    return len(failed)


def drop_old_requests(services: Services) -> None:
    with services.store.write(NO_BANK) as tx:
        tx.llm_requests.drop_before(services.clock() - REQUESTS_KEPT)


def _unrefreshed(tx: Transaction, operation: Job) -> MentalModel | None:
    """The operation's mental model, unless that is gone or has been refreshed since the request."""
    model = tx.mental_models.get(operation.subject)
    is_done = model and not model.fault and model.refreshed_at and model.refreshed_at >= operation.created_at
    return None if is_done else model


def _after_failure(services: Services, tx: Transaction, job: Job, fault: Fault) -> None:
    now, attempts = services.clock(), job.failures + (fault not in UNSERVED)
    together = observe.batch_of(tx, job) if job.type == "observe" else [job]
    smaller = None
    if fault in (*TOO_LONG, "timeout"):
        smaller = reread.smaller_room(services, tx, job) if job.type == "extract" else len(together) // 3 or None
    is_hopeless = fault == "refusal" or (fault in TOO_LONG and not smaller)  # A retry would fail the same way.
    if is_hopeless and job.type == "extract":  # Skip this window only: the rest of the document may work.
        reread.skip(services, tx, job)
        return
    for each in together:
        waiting = partial(tx.jobs.update, each.key, status="pending", error=fault, room=smaller or job.room)
        if is_hopeless or attempts >= MOST_ATTEMPTS or now - each.created_at > TIMEOUT:
            _give_up(tx, each)
        elif fault in TOO_LONG:
            waiting(failures=job.failures, due_at=now)
        else:
            due_at = _resumption(services, fault, now) if fault in UNSERVED else now + RETRY_WAITS[job.failures]
            waiting(failures=attempts, due_at=due_at)


def _resumption(services: Services, fault: Fault, now: datetime) -> datetime:
    if fault == "capped":
        return start_of_day(now) + timedelta(days=1)
    return (services.llm and services.llm.pause.until) or now + RETRY_WAITS[0]


def _give_up(tx: Transaction, job: Job) -> None:
    """Abandon a job, keeping the local result."""
    if job.type == "extract":
        tx.passages.mark_read(job.subject)
    tx.jobs.delete([job.key])
