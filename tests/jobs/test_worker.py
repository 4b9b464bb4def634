"""Workers that share a store. Each has a `Store` of its own, as a process would."""

import threading
import time
from contextlib import ExitStack
from datetime import timedelta

import pytest

from memsift.domain.errors import StoreError
from memsift.domain.job import Job
from memsift.domain.time import system_clock
from memsift.jobs import worker
from memsift.jobs.worker import Chore, Lane, Worker
from memsift.store.store import Store


@pytest.fixture
def open_store(settings):
    place = settings.database_url.get_secret_value() if settings.database_url else settings.home / "memsift.db"
    with ExitStack() as stack:

        def opened():
            store = Store(place)
            stack.callback(store.close)
            return store

        yield opened


@pytest.fixture
def start(open_store, monkeypatch):
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.01)
    with ExitStack() as stack:

        def started(step=None, *chores):
            one = Worker(open_store(), system_clock)
            one.start(Lane({"batch_retain": step} if step else {}, chores))
            stack.callback(one.stop)
            return one

        yield started


def submit(store, *banks):
    with store.write() as tx:
        now = system_clock()
        return [tx.jobs.add(Job.new(tx.banks.find_or_add(bank, now).key, "batch_retain", now)) for bank in banks]


def stored(store, job):
    with store.read() as tx:
        return tx.jobs.get(job.key)


def test_each_job_is_done_once_and_a_bank_s_jobs_in_order(open_store, start):
    store, events = open_store(), []

    def step(job):
        events.append((job.bank, job.key))
        time.sleep(0.002)
        events.append((job.bank, job.key))

    workers = [start(step) for _ in range(3)]
    jobs = submit(store, *"abc" * 15)
    assert workers[0].wait(lambda: all(stored(store, job).status == "completed" for job in jobs), 30)
    assert sorted(events, key=lambda event: event[0]) == sorted((job.bank, job.key) for job in jobs * 2)


def test_a_step_that_outlasts_its_lease_keeps_it(open_store, start, monkeypatch):
    monkeypatch.setattr(worker, "LEASE", timedelta(seconds=0.6))
    monkeypatch.setattr(worker, "RENEWAL_SECONDS", 0.05)
    store, taken = open_store(), []
    workers = [start(lambda job: (taken.append(job.key), time.sleep(1.5))[0]) for _ in range(2)]
    [job] = submit(store, "home")
    assert workers[0].wait(lambda: stored(store, job).status == "completed", 30)
    assert taken == [job.key]


def test_a_job_whose_worker_died_is_taken_when_its_lease_ends(open_store, start):
    store = open_store()
    survivor = start(lambda job: False)
    with store.write() as tx:
        now = system_clock()
        lease = now + timedelta(seconds=0.3)
        job = tx.jobs.add(Job.new(tx.banks.find_or_add("home", now).key, "batch_retain", now))
        tx.jobs.claim(now, ["batch_retain"], lease)
    assert survivor.wait(lambda: stored(store, job).status == "completed", 30)
    assert stored(store, job).completed_at >= lease


def test_a_store_that_refuses_is_told_to_the_waiter_and_does_not_fail_the_job(open_store, start, caplog):
    store, tries, has_room = open_store(), [], threading.Event()

    def step(job):
        tries.append(job.key)
        if not has_room.is_set():
            raise StoreError("the disk is full")

    one = start(step)
    [job] = submit(store, "home")
    with pytest.raises(StoreError, match="the disk is full; the work is stored"):
        one.wait(lambda: False)
    assert one.wait(lambda: len(tries) > 2 * len(worker.RETRY_WAITS), 30)
    has_room.set()
    assert one.wait(lambda: stored(store, job).status == "completed", 30)
    assert (stored(store, job).failures, caplog.text.count("the disk is full")) == (0, 1)


def test_an_exclusive_chore_has_one_runner_and_passes_on(start):
    runners, may_end = [], threading.Event()

    def chore(name):
        return Chore(lambda: (runners.append(name), may_end.wait())[0], 0.01, exclusive="sweep")

    first = start(None, chore("first"))
    assert first.wait(lambda: runners, 30)
    second = start(None, chore("second"))
    assert not second.wait(lambda: "second" in runners, 0.3)
    first.stop(0)
    may_end.set()
    assert second.wait(lambda: "second" in runners, 30)
