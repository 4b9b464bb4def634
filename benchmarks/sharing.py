"""What banks, workers and owners cost each other. Each figure is a ratio of two times from the same run."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

from benchmarks import server
from memsift.domain.history import SYSTEM
from memsift.retain import intake
from memsift.retain.item import Item
from memsift.services import Services
from memsift.settings import Settings
from tests.postgres import Cluster, run

NAMES = ["Amara", "Bruno", "Chen", "Dagny", "Emeka", "Farah", "Goran", "Hana", "Ivo", "Jun", "Keira", "Luca"]
PLACES = ["Leeds", "Porto", "Osaka", "Tallinn", "Quito", "Perth", "Lagos", "Bergen", "Cusco", "Hanoi"]
THINGS = ["billing service", "archive", "forklift", "staff rota", "greenhouse", "label printer", "price list", "boiler"]
FORMS = [
    "{name} looks after the {thing} in {place}.",
    "The {thing} in {place} is checked every {number} days.",
    "{name} bought a {thing} for {number} euros.",
    "{name} prefers to work from {place}, in room {number}.",
]


def sentences(count, seed):
    pick = random.Random(seed).choice
    return [
        pick(FORMS).format(name=pick(NAMES), place=pick(PLACES), thing=pick(THINGS), number=pick(range(2, 400)))
        for _ in range(count)
    ]


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def retain(bank, text, **item):
    bank.call("POST", "/memories", {"items": [{"content": text, **item}]})


def waiting():
    """One-sentence retains, each a second after the last, for as long as a 600-line note is being read."""
    with server.memsift() as target, ThreadPoolExecutor() as pool:
        for seed, where in enumerate(("another bank", "the same bank")):
            with target.bank() as busy, target.bank() as other:
                retain(other, "The shop opens at nine.\nThe shop now opens at ten.")  # Loads the models.
                note = pool.submit(seconds, retain, busy, "\n".join(sentences(600, seed)))
                turns, waits = iter(sentences(10_000, "turns")), []
                while not note.done():
                    time.sleep(1)
                    waits.append(seconds(retain, other if where == "another bank" else busy, next(turns)))
                longest, median, whole = max(waits), statistics.median(waits), note.result()
                figures = f"{whole:.1f} s for the note; a sentence takes {median:.2f} s, at worst {longest:.2f} s"
                report(f"Longest retain in {where}, against a note's time", longest / whole, "at most 0.05", figures)


def workers(banks=8, turns=30):
    """The same queue of turns on PostgreSQL, for one worker and then for two, each held to a core of its own."""
    cores = sorted(os.sched_getaffinity(0))
    with Cluster(durable=True) as cluster:
        one, two = (_drain(cluster.new_database(), cores[:count], banks, turns) for count in (1, 2))
    report("Work of two workers, against one", one / two, "at least 1.7", f"{one:.1f} s and {two:.1f} s")


def _drain(url, cores, banks, turns):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        # It only queues, for tomorrow, so that queueing takes none of the timed workers' cores.
        services = Services(Settings.load(home=scratch, database_url=url), lambda: datetime.now(UTC) + timedelta(1))
        stack.enter_context(closing(services.store))
        environment = {"MEMSIFT_HOME": scratch, "MEMSIFT_DATABASE_URL": url, "MEMSIFT_BACKUPS_KEPT": "0"}
        for core in cores:
            command = ["taskset", "-c", str(core), sys.executable, "-m", "memsift", "worker"]
            stack.callback(stack.enter_context(subprocess.Popen(command, env=os.environ | environment)).terminate)

        def work_through(name, count):
            jobs = []
            for turn in range(count):
                for bank in range(banks):
                    said = json.dumps([{"role": "user", "content": " ".join(sentences(3, f"{name} {bank} {turn}"))}])
                    item = Item(content=said, said_at=datetime.now(UTC), document_id="chat", append=True)
                    jobs.append(intake.retain(services, f"{name}-{bank}", [item], SYSTEM, wait=False))
            began = time.perf_counter()
            run(url, "UPDATE jobs SET due_at = 0 WHERE status = 'pending'")
            for job in reversed(jobs):
                intake.wait_for(services, job)
            return time.perf_counter() - began

        work_through("warm-up", 6)
        return work_through("timed", turns)


def owners(memories=10_000, rounds=40):
    """Two banks of the same size, which take turns so that other load falls on both alike."""
    with server.memsift() as target, ExitStack() as stack:
        banks = {count: stack.enter_context(target.bank(retain_extraction_mode="chunks")) for count in (10, memories)}
        for count, bank in banks.items():
            numbered = enumerate(sentences(memories, 0))
            bank.retain([{"content": text, "metadata": {"user_id": f"u{at % count}"}} for at, text in numbered])
            bank.call("PATCH", "/config", {"updates": {"retain_extraction_mode": "concise"}})
        work = {
            "retain": lambda bank, text: retain(bank, text, metadata={"user_id": "u7"}),
            "recall": lambda bank, text: bank.recall(text, owner="u7"),
        }
        for name, do in work.items():
            times = [[seconds(do, bank, text) for bank in banks.values()] for text in sentences(rounds, name)]
            few, many = (1000 * statistics.median(column) for column in zip(*times, strict=True))
            figures = f"{many:.0f} ms and {few:.0f} ms"
            report(f"A {name} among {memories:,} owners, against ten", many / few, "at most 2", figures)


def report(name, ratio, target, figures):
    print(f"| {name} | {ratio:.3f} | {target} | {figures} |", flush=True)


def main():
    parts = {each.__name__: each for each in (waiting, workers, owners)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sharing", description=__doc__)
    parser.add_argument("--only", choices=parts, help="`workers` needs Linux, two cores and POSTGRES_BIN")
    only = parser.parse_args().only
    print("| | Ratio | Target | Times |\n| --- | ---: | --- | --- |")
    for part in [parts[only]] if only else parts.values():
        part()


if __name__ == "__main__":
    main()
