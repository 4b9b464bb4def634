"""Recall on PostgreSQL in a small bank and a large one: what it costs, and how much of the exact top ten it finds.

The memories are made from a corpus's records. Each joins the first half of one to the second half of another, and its
vector is the sum of theirs with noise added. "Exact" is a second server that scores every memory of the large bank.
"""

import argparse
import socket
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import numpy as np

from benchmarks import corpora, server
from memsift.domain.memory import Memory
from memsift.inference.encoder import unit
from memsift.inference.models import Models, Vector
from memsift.language.entities import find_entities
from memsift.language.text import fold
from memsift.settings import Settings
from memsift.store import tables
from memsift.store.memories import vector_columns
from memsift.store.store import Store
from memsift.store.terms import terms_of
from tests.postgres import Cluster, run

SMALL, NOISE, TURNS = 10_000, 0.3, 20
TEAMS, USERS = 10, 200
FILTERS = {
    "none": {},
    "a tag on 1 in 10": {"tags": ["team:3"], "tags_match": "all_strict"},
    "a tag on 1 in 200": {"tags": ["user:7"], "tags_match": "all_strict"},
}


def made_up(items, vectors, bank, count):
    """Rows of `memories`, in conversations that are spread evenly over the corpus's own stretch of time."""
    random = np.random.default_rng(count)
    times = [datetime.fromisoformat(item["timestamp"]) for item in items]
    first, pause = min(times), (max(times) - min(times)) / (count / TURNS)
    for number, pair in enumerate(random.integers(len(items), size=(count, 2))):
        talk, turn = divmod(number, TURNS)
        text = _halves(items[pair[0]]["content"])[0] + _halves(items[pair[1]]["content"])[1]
        blend = unit(vectors[pair[0]].values + vectors[pair[1]].values)
        vector = Vector(vectors[0].encoder, unit(blend + NOISE * unit(random.standard_normal(len(blend), np.float32))))
        at = first + talk * pause + timedelta(seconds=turn)
        memory = Memory(
            bank=bank,
            text=text,
            entities=find_entities(text),
            tags=[f"team:{talk % TEAMS}", f"user:{talk % USERS}"],
            **dict.fromkeys(("said_at", "recorded_at", "true_from", "updated_at"), at),
        )
        row = {name: value for name, value in asdict(memory).items() if name != "key"}
        yield row | vector_columns(vector) | {"folded": fold(text), "terms": terms_of(memory), "revision": 1}


def _halves(text):
    middle = len(text) // 2
    middle = max(text.rfind(" ", middle // 2, middle + 1), 0) or middle
    return text[:middle], text[middle:]


def fill(url, items, sizes):
    """Straight into the table, since encoding so many would take an hour. A bank that is there already is kept."""
    vectors = None
    with closing(Store(url)) as store:
        for name, size in sizes.items():
            with store.write() as tx:
                bank = tx.banks.find_or_add(name, datetime.now(UTC))
            if bank.revision:
                continue
            vectors = vectors or Models(Settings.load()).encode([item["content"] for item in items])
            rows = made_up(items, vectors, bank.key, size)
            with store.database.write() as connection:
                while batch := [row for _, row in zip(range(2000), rows, strict=False)]:
                    connection.execute(tables.memories.insert().values(recalls=0), batch)
                connection.execute(tables.banks.update().where(tables.banks.c.key == bank.key).values(revision=1))
            run(url, "VACUUM ANALYZE memories")


@contextmanager
def serving(url, **settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, address = [sys.executable, "-m", "memsift", "serve", "--port", str(port)], f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as scratch:
        settings |= {"home": f"{scratch}/home", "database_url": url, "backups_kept": 0}
        environment = {f"MEMSIFT_{name.upper()}": str(value) for name, value in settings.items()}
        with server.started(command, address, environment) as running:
            yield running


def compare(banks, questions):
    """The banks take turns, so that other load on the machine falls on all alike."""
    print("| Filter | Small, ms | Large, ms | Ratio | Exact, ms | Of the exact top ten |\n| --- |" + " ---: |" * 5)
    for label, options in FILTERS.items():
        milliseconds, found = defaultdict(list), []
        for question in questions:
            best = {}
            for name, bank in banks.items():
                began = time.perf_counter()
                best[name] = {result["id"] for result in bank.recall(question, **options)[:10]}
                milliseconds[name].append((time.perf_counter() - began) * 1000)
            if best["exact"]:
                found.append(len(best["exact"] & best["large"]) / len(best["exact"]))
        small, large, exact = (statistics.median(milliseconds[name]) for name in banks)
        figures = f"{small:.1f} | {large:.1f} | {large / small:.2f}× | {exact:.0f} | {statistics.mean(found):.3f}"
        print(f"| {label} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.postgres_scale", description=__doc__)
    parser.add_argument("--locomo", type=Path, metavar="FILE")
    parser.add_argument("--lifebench", type=Path, metavar="USER_FOLDER")
    parser.add_argument("--size", type=int, default=250_000)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--database-url", help="a database for this alone, kept between runs; by default a scratch one")
    options = parser.parse_args()
    work = corpora.locomo(options.locomo) if options.locomo else corpora.built_in()
    work = [corpora.lifebench(options.lifebench)] if options.lifebench else work
    questions = [question for corpus in work for question, _ in corpus.questions]
    questions = np.random.default_rng(1).permutation(questions)[: options.questions].tolist()
    with ExitStack() as stack:
        url = options.database_url or stack.enter_context(Cluster(shared_buffers="2GB")).new_database()
        fill(url, [item for corpus in work for item in corpus.items], {"small": SMALL, "large": options.size})
        ours, began = stack.enter_context(serving(url, large_bank=min(options.size, 30_000))), time.perf_counter()
        while not run(url, "SELECT key FROM search_shelves"):
            time.sleep(1)
        print(f"Waited {time.perf_counter() - began:.0f} s for the indexes.")
        exact = stack.enter_context(serving(url, large_bank=10**12))
        http = stack.enter_context(httpx2.Client(timeout=600, trust_env=False))
        places = {"small": (ours, "small"), "large": (ours, "large"), "exact": (exact, "large")}
        compare(
            {name: server.Bank(http, f"{at.url}/v1/default/banks/{bank}") for name, (at, bank) in places.items()},
            questions,
        )
        print(f"Resident memory: {ours.megabytes():.0f} MB, and {exact.megabytes():.0f} MB for the exact search.")
        sizes = "SELECT relname, pg_table_size(oid) FROM pg_class WHERE relname ~ '^(memories$|search_.*entries)'"
        for name, size in run(url, sizes):
            print(f"{name}: {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
