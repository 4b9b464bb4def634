"""The worker. Each of its threads runs jobs one step at a time, and takes the banks in turn."""

import logging
import math
import threading
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import timedelta

from memsift.domain.errors import MemsiftError, ModelError, StoreError
from memsift.domain.job import UNFINISHED, Job
from memsift.domain.time import EARLIEST, Clock
from memsift.store.store import Store

log = logging.getLogger(__name__)

Step = Callable[[Job], bool]
"""Does part of a job and returns whether more remains. A step must be idempotent."""

LEASE, RENEWAL_SECONDS = timedelta(seconds=10), 2.0
RETRY_WAITS = tuple(timedelta(seconds=seconds) for seconds in (2, 15, 60))
POSTPONED = timedelta(seconds=30)
POLL_SECONDS = 0.5  # Other processes cannot wake this one.
_CHORE_TIMEOUT_SECONDS = 60


@dataclass(slots=True)
class Chore:
    work: Callable[[], bool | None]
    """Returns True if more remains."""
    every_seconds: float
    exclusive: str | None = None
    """The name of a lock that lets only one process run the chore at a time. The others skip that run."""
    due: float = 0.0


@dataclass(slots=True)
class Lane:
    """The work of one thread, which no other lane holds up. Its chores run while it has no job."""

    steps: Mapping[str, Step] = field(default_factory=dict)
    chores: Sequence[Chore] = ()
    bulk: bool | None = None
    """Whether it takes only bulk jobs, or only the others. None takes both."""
    last_bank: int = field(default=0, init=False)
    unreleased: Job | None = field(default=None, init=False)
    woken: threading.Event = field(default_factory=threading.Event, init=False)


class Worker:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._stopping = threading.Event()
        self._progress = threading.Condition()
        self._lanes: Sequence[Lane] = ()
        self._threads: list[threading.Thread] = []
        self._refusal: StoreError | None = None
        """The store error that blocked the last step. Cleared when a step succeeds."""

    def start(self, *lanes: Lane) -> None:
        self._take_back_leases({kind for lane in lanes for kind in lane.steps})
        self._lanes = lanes
        for lane in lanes:
            thread = threading.Thread(target=self._run, args=(lane,), name="worker", daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self, seconds: float = 10) -> None:
        deadline = time.monotonic() + seconds
        self._stopping.set()
        self.wake()
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def wake(self) -> None:
        for lane in self._lanes:
            lane.woken.set()

    def wait(self, done: Callable[[], bool], seconds: float = math.inf) -> bool:
        """Block until `done()`, checked after each step, or the timeout. With no timeout, a store error is raised."""
        deadline, earlier, pause = time.monotonic() + seconds, self._refusal, POLL_SECONDS / 16
        with self._progress:
            while not done():
                if self._stopping.is_set():
                    raise StoreError("the server is stopping; the work will go on when it starts again")
                if seconds == math.inf and self._refusal not in (None, earlier):
                    raise StoreError(f"{self._refusal}; the work is stored, and will go on when the store allows")
                if time.monotonic() >= deadline:
                    return False
                self._progress.wait(pause)  # Another process may do the work, and most work is short.
                pause = min(2 * pause, POLL_SECONDS)
        return True

    def _take_back_leases(self, kinds: Collection[str]) -> None:
        """End the leases left by a crash, so that jobs resume at once and in order. Not if the store is shared."""
        with suppress(StoreError):  # The leases will expire anyway.
            if kinds and not self._store.database.is_shared():
                with self._store.queue() as jobs:
                    jobs.end_leases(self._clock(), kinds)

    def _run(self, lane: Lane) -> None:
        for chore in lane.chores:
            chore.due = time.monotonic()
        reported = None
        while not self._stopping.is_set():
            lane.woken.clear()
            try:
                busy = self._take_step(lane)
                busy |= self._do_chore(lane.chores, _CHORE_TIMEOUT_SECONDS if busy else 0)
                reported = None if busy else reported
            except Exception as error:  # noqa: BLE001 - nothing may end the worker.
                if _cause(error) != reported:
                    reported = _report("Background work", error)
                busy = False
            if not busy:
                lane.woken.wait(POLL_SECONDS)

    def _take_step(self, lane: Lane) -> bool:
        """Run one step of a due job, if any. A store error is not the job's fault, so the job is retried."""
        try:
            job = self._claim(lane) if lane.steps else None
            if job is None:
                return False
            lane.unreleased, lane.last_bank = job, job.bank
            self._do(job, lane.steps[job.type])
            lane.unreleased = self._refusal = None
        except StoreError as error:
            self._refusal = error
            raise
        with self._progress:
            self._progress.notify_all()
        return True

    def _do(self, job: Job, step: Step) -> None:
        try:
            with self._renewing(job):
                more = step(job)
        except StoreError:
            raise
        except ModelError as error:
            self._postpone(job, str(error))
        except Exception as error:  # noqa: BLE001 - it is recorded on the job.
            self._fail(job, _report(f"Operation {job.id}", error))
        else:
            self._release(job, more=more)

    def _do_chore(self, chores: Sequence[Chore], overdue: float) -> bool:
        chore = min(chores, key=lambda chore: chore.due, default=None)
        if chore is None or chore.due + overdue > time.monotonic():
            return False
        chore.due = time.monotonic() + chore.every_seconds
        with self._store.database.exclusively(chore.exclusive) if chore.exclusive else nullcontext(True) as is_ours:
            if is_ours and chore.work():
                chore.due = time.monotonic()
        return True

    def _claim(self, lane: Lane) -> Job | None:
        if lane.unreleased:
            with self._store.queue() as jobs:
                jobs.renew(lane.unreleased.key, self._clock())
            lane.unreleased = None
        with self._store.read() as tx:
            if tx.jobs.next_due(self._clock(), lane.steps, bulk=lane.bulk) is None:
                return None
        with self._store.queue() as jobs:
            now = self._clock()
            return jobs.claim(now, lane.steps, now + LEASE, bulk=lane.bulk, after_bank=lane.last_bank)

    @contextmanager
    def _renewing(self, job: Job) -> Iterator[None]:
        def renew() -> None:
            while not ended.wait(RENEWAL_SECONDS):
                with suppress(StoreError), self._store.queue() as jobs:
                    jobs.renew(job.key, self._clock() + LEASE)

        ended = threading.Event()
        renewer = threading.Thread(target=renew, name="lease", daemon=True)
        renewer.start()
        try:
            yield
        finally:
            ended.set()
            renewer.join()

    def _release(self, claimed: Job, *, more: bool) -> None:
        with self._store.write(claimed.bank) as tx:
            job, now = tx.jobs.get(claimed.key), self._clock()
            if job is None or job.status != "processing":  # The job was cancelled, or its step postponed it.
                return
            if more:
                tx.jobs.update(job.key, due_at=now, updated_at=now)
            elif job.awaited:
                tx.jobs.delete([job.key])
            else:
                tx.jobs.update(job.key, status="completed", error=None, updated_at=now, completed_at=now)

    def _postpone(self, claimed: Job, cause: str) -> None:
        """Delay a job whose model is missing. Postponed jobs come due together, which keeps them in order."""
        with self._store.write(claimed.bank) as tx:
            job, now = tx.jobs.get(claimed.key), self._clock()
            if job and job.status in UNFINISHED:
                due_at = now + POSTPONED - (now - EARLIEST) % POSTPONED
                tx.jobs.update(
                    job.key, status="pending", awaited=False, failures=0, error=cause, due_at=due_at, updated_at=now
                )

    def _fail(self, claimed: Job, cause: str) -> None:
        with self._store.write(claimed.bank) as tx:
            job, now = tx.jobs.get(claimed.key), self._clock()
            if job is None or job.status not in UNFINISHED:
                return
            tx.jobs.update(job.key, failures=job.failures + 1, error=cause, updated_at=now)
            if job.failures < len(RETRY_WAITS):
                tx.jobs.update(job.key, status="pending", due_at=now + RETRY_WAITS[job.failures])
            else:
                tx.jobs.update(job.key, status="failed", awaited=False, completed_at=now)


def _cause(error: Exception) -> str:
    """A description of the error that is safe to log. Another library's message may quote a memory."""
    return str(error) if isinstance(error, MemsiftError) else type(error).__name__


def _report(what: str, error: Exception) -> str:
    trace = "" if isinstance(error, MemsiftError) else "\n" + "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed: %s%s", what, _cause(error), trace)
    return _cause(error)
