"""The thread that takes jobs from the table, a step at a time, so that a long one holds up no other."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from memsift.domain.errors import MemsiftError, StoreError
from memsift.domain.job import UNFINISHED, Job
from memsift.domain.time import Clock
from memsift.store.store import Store

log = logging.getLogger(__name__)

Step = Callable[[Job], bool]
"""Does some of a job and says whether more remains. Doing the same step twice must be harmless."""

LEASE = timedelta(seconds=15)
RETRY_WAITS = tuple(timedelta(seconds=seconds) for seconds in (2, 15, 60))
POLL_SECONDS = 0.5  # Other processes cannot wake this one.
CHORE_PATIENCE_SECONDS = 60


@dataclass(slots=True)
class Chore:
    work: Callable[[], bool | None]
    """Returns True if more remains."""
    every_seconds: float
    due: float = 0.0


class Worker:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._progress = threading.Condition()
        self._thread: threading.Thread | None = None

    def start(self, steps: Mapping[str, Step], chores: Sequence[Chore]) -> None:
        self._take_back_leases()
        self._thread = threading.Thread(target=self._run, args=(steps, chores), name="worker", daemon=True)
        self._thread.start()

    def stop(self, seconds: float = 10) -> None:
        self._stopping.set()
        self.wake()
        if self._thread:
            self._thread.join(seconds)

    def wake(self) -> None:
        self._wake.set()

    def wait(self, done: Callable[[], bool], seconds: float = float("inf")) -> bool:
        """Block until `done`, which is asked again after each step."""
        deadline = time.monotonic() + seconds
        with self._progress:
            while not done():
                if self._stopping.is_set():
                    raise StoreError("the server is stopping; the work will go on when it starts again")
                if time.monotonic() >= deadline:
                    return False
                self._progress.wait(POLL_SECONDS)
        return True

    def _take_back_leases(self) -> None:
        """After a crash, go on at once and in the old order. Should the holder be alive, a step is done twice."""
        with self._store.write() as tx:
            for job in tx.jobs.leased(self._clock()):
                tx.jobs.update(job.key, due_at=job.created_at)

    def _run(self, steps: Mapping[str, Step], chores: Sequence[Chore]) -> None:
        for chore in chores:
            chore.due = time.monotonic()
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                busy = self._take_step(steps)
                busy |= self._do_chore(chores, CHORE_PATIENCE_SECONDS if busy else 0)
            except Exception as error:  # noqa: BLE001 - nothing may end the worker.
                _report("Background work", error)
                busy = False
            if not busy:
                self._wake.wait(POLL_SECONDS)

    def _take_step(self, steps: Mapping[str, Step]) -> bool:
        job = self._claim(steps.keys())
        if job is None:
            return False
        try:
            self._release(job, more=steps[job.type](job))
        except Exception as error:  # noqa: BLE001 - it is recorded on the job.
            self._fail(job, _report(f"Operation {job.id}", error))
        with self._progress:
            self._progress.notify_all()
        return True

    def _do_chore(self, chores: Sequence[Chore], overdue: float) -> bool:
        chore = min(chores, key=lambda chore: chore.due)
        if chore.due + overdue > time.monotonic():
            return False
        chore.due = time.monotonic() + chore.every_seconds
        if chore.work():
            chore.due = time.monotonic()
        return True

    def _claim(self, kinds: Collection[str]) -> Job | None:
        with self._store.read() as tx:
            if tx.jobs.next_due(self._clock(), kinds) is None:
                return None
        with self._store.write() as tx:
            now = self._clock()
            if job := tx.jobs.next_due(now, kinds):
                tx.jobs.update(job.key, status="processing", due_at=now + LEASE, updated_at=now)
            return job

    def _release(self, claimed: Job, *, more: bool) -> None:
        with self._store.write() as tx:
            job, now = tx.jobs.get(claimed.key), self._clock()
            if job is None or job.status not in UNFINISHED:
                return
            if more:
                tx.jobs.update(job.key, due_at=now, updated_at=now)
            elif job.awaited:
                tx.jobs.delete([job.key])
            else:
                tx.jobs.update(job.key, status="completed", error=None, updated_at=now, completed_at=now)

    def _fail(self, claimed: Job, cause: str) -> None:
        with self._store.write() as tx:
            job, now = tx.jobs.get(claimed.key), self._clock()
            if job is None or job.status not in UNFINISHED:
                return
            tx.jobs.update(job.key, failures=job.failures + 1, error=cause, updated_at=now)
            if job.failures < len(RETRY_WAITS):
                tx.jobs.update(job.key, status="pending", due_at=now + RETRY_WAITS[job.failures])
            else:
                tx.jobs.update(job.key, status="failed", awaited=False, completed_at=now)


def _report(what: str, error: Exception) -> str:
    """Log a failure and name its cause. Another library's message may quote a memory, so only its type is used."""
    if isinstance(error, MemsiftError):
        log.error("%s failed: %s", what, error)
        return str(error)
    log.error("%s failed: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return type(error).__name__
