"""Put a real server through each fault under eight writers, and print what became of their writes."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.durability import faults
from benchmarks.durability.process import Process
from benchmarks.durability.writers import Writers
from tests.postgres import Cluster

FAULT_SECONDS = 5


def trial(name, meet, *, postgres=None, within=None):
    with tempfile.TemporaryDirectory(dir=within) as scratch:
        home, database = Path(scratch, "home"), postgres and postgres.new_database()
        # A short life would all go on loading the entailment model, and the kill would seldom meet a write.
        with Process(home=home, database_url=database, entailment="off", heeds_permissions=True) as server:
            writers = Writers(server.start().http)
            meet(server, writers, home)
            audit = writers.audit()
    store = "PostgreSQL" if postgres else "SQLite"
    print(f"| {store} | {name} | {audit.acknowledged} | {audit.lost} | {audit.doubled} | {audit.failed_jobs} |")
    for (status, said), times in writers.refusals.items():
        print(f"{times} × {status} {said}", file=sys.stderr)
    return audit.passed and all(status == 503 for status, _ in writers.refusals)


def killing(rounds):
    return lambda server, writers, _: faults.kill_rounds(server, writers, rounds)


def riding_out(fault):
    return lambda server, writers, home: faults.ride_out(writers, fault(server, home), FAULT_SECONDS)


def on_sqlite(rounds, small_disk):
    yield trial(f"{rounds} rounds of kill -9", killing(rounds))
    yield trial("A read-only folder", riding_out(lambda _, home: faults.read_only(home)))
    yield trial("A limit on file size", riding_out(lambda server, _: faults.size_limit(server)))
    if small_disk:
        yield trial("A full disk", riding_out(lambda *_: faults.full_disk(small_disk)), within=small_disk)


def on_postgres(rounds, small_disk):
    with Cluster(durable=True) as cluster:
        yield trial(f"{rounds} rounds of kill -9", killing(rounds), postgres=cluster)
        yield trial("A restart", riding_out(lambda *_: faults.stopped(cluster, "fast")), postgres=cluster)
        yield trial("A crash", riding_out(lambda *_: faults.stopped(cluster, "immediate")), postgres=cluster)
    if small_disk:
        with Cluster(small_disk, durable=True) as cluster:
            yield trial("A full disk", riding_out(lambda *_: faults.full_disk(small_disk)), postgres=cluster)


def main():
    stores = {"sqlite": on_sqlite, "postgres": on_postgres}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.durability", description=__doc__)
    parser.add_argument("--store", choices=stores, default="sqlite", help="PostgreSQL is found by POSTGRES_BIN")
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--small-disk", type=Path, metavar="FOLDER", help="a tmpfs of 200 MB, which will be filled")
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > 1 << 30:
        parser.error("--small-disk is filled to the brim, so it must be a file system of its own, of 1 GB at most")
    print("| Store | Fault | Acknowledged | Lost | Doubled | Failed jobs |\n| --- | --- | ---: | ---: | ---: | ---: |")
    passed = list(stores[options.store](options.rounds, options.small_disk))
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
