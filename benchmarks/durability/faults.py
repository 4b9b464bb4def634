"""The faults, and the two ways to meet one: while writing, and by being killed again and again."""

import errno
import random
import resource
import time
from contextlib import contextmanager

from benchmarks.durability.process import until


def kill_rounds(server, writers, rounds, longest_seconds=2):
    """It is killed with both the writers and the worker at work, and after every fifth round also while it starts."""
    chance = random.Random(9)
    for number in range(1, rounds + 1):
        with writers.writing():
            writers.progress(8)
            writers.memory_made()
            time.sleep(chance.uniform(0, longest_seconds))
            server.kill()
        if number % 5 == 0:
            server.launch()
            time.sleep(chance.uniform(0.5, longest_seconds))
            server.kill()
        server.start()


def ride_out(writers, fault, seconds=0):
    """Write before a fault, through it, and after it, with no restart."""

    def is_refusing():
        writers.crowd()  # A file that is already open stays writable, so make the server open it again.
        return writers.refusals.total() >= 8

    with writers.writing():
        writers.progress()
        with fault:
            until(is_refusing, "writes are refused")
            time.sleep(seconds)
        writers.progress()


@contextmanager
def full_disk(folder):
    """Take all the room there is, so the folder must be on a small file system of its own."""
    ballast = folder / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 16))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        yield
    finally:
        ballast.unlink()


@contextmanager
def size_limit(server, size=100_000):
    """A full disk for one process, which needs no privilege: it cannot write past that point in any file."""
    limits = resource.prlimit(server.running.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.running.pid, resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(server.running.pid, resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.iterdir())}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@contextmanager
def stopped(postgres, mode):
    postgres.stop(mode)
    try:
        yield
    finally:
        postgres.start()
