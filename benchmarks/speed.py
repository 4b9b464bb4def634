"""memsift against its own encoder, and against itself when it is larger or busier. Every figure is a ratio."""

import argparse
import itertools
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import httpx2
import numpy as np

from benchmarks import corpora, server
from benchmarks.made_up import fill
from memsift.models.registry import Models
from memsift.settings import Settings
from memsift.store.store import Store

AS_CHUNKS = {"retain_extraction_mode": "chunks"}
LABELS = {
    "kind": "fact",
    "topic": "personal",
    "stage": "knowledge",
}  # Or a retain would have nothing to reconcile with.
SIZES = {"small": 10_000, "large": 100_000}


def milliseconds(work, *given):
    began = time.perf_counter()
    work(*given)
    return (time.perf_counter() - began) * 1000


def row(name, figure, base, unit):
    print(f"| {name} | {figure:,.1f} {unit} | {base:,.1f} {unit} | {figure / base:.2f}× |", flush=True)


def against_the_encoder(target, items, questions):
    """The two take turns, so that a change in the machine's pace falls on both."""
    models, loading, encoding = Models(Settings.load()), 0, 0
    models.encode(questions[:10])
    with target.bank(**AS_CHUNKS) as bank:
        for start in range(0, len(items), 500):
            batch = items[start : start + 500]
            loading += milliseconds(bank.retain, batch)
            encoding += milliseconds(models.encode, [item["content"] for item in batch])
        row(
            "Loading, against the encoder alone",
            *(len(items) * 1000 / each for each in (loading, encoding)),
            "a second",
        )
        times = [(milliseconds(bank.recall, each), milliseconds(models.encode_query, each)) for each in questions]
        row(f"Recall p50 on {len(items):,}, against encoding the query", *np.median(times, axis=0), "ms")
        during_an_import(bank, items, questions)


def during_an_import(bank, items, questions):
    idle = [milliseconds(bank.recall, question) for question in questions]
    with httpx2.Client(timeout=600, trust_env=False) as http:
        more = [item | {"document_id": f"again-{item['document_id']}"} for item in items[:2000]]
        importer = threading.Thread(target=server.Bank(http, bank.base).retain, args=(more,))
        importer.start()
        asked = itertools.takewhile(lambda _: importer.is_alive(), itertools.cycle(questions))
        busy = [milliseconds(bank.recall, question) for question in asked]
    row(
        "Recall p95 during an import to its bank, against idle",
        *(np.percentile(each, 95) for each in (busy, idle)),
        "ms",
    )


def when_larger(target, items, questions):
    with httpx2.Client(timeout=600, trust_env=False) as http:
        banks = [server.Bank(http, f"{target.url}/v1/default/banks/{name}") for name in ("large", "small")]
        for bank in banks:
            bank.recall(questions[0])
        times = [[milliseconds(bank.recall, question) for bank in banks] for question in questions]
        row("Recall p50 at 100,000, against 10,000", *np.median(times, axis=0), "ms")
        notes = [{"items": [{"content": item["content"].partition(": ")[2] or item["content"]}]} for item in items[:60]]
        times = [[milliseconds(bank.call, "POST", "/memories", note) for bank in banks] for note in notes]
        row("Retain p50 at 100,000, against 10,000", *np.median(times, axis=0), "ms")


def with_many_banks(target, items, questions):
    held = {}
    with httpx2.Client(timeout=600, trust_env=False) as http:
        for number in range(1, 1001):
            bank = server.Bank(http, f"{target.url}/v1/default/banks/one-of-many-{number}")
            bank.recall(questions[number % len(questions)])
            held[number] = target.megabytes()
    row("Memory after recalls in 1,000 banks of 50, against 200 banks", held[1000], held[200], "MB")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--locomo", type=Path, metavar="FILE")
    parser.add_argument("--only", choices=("encoder", "size", "banks"))
    parser.add_argument("--home", type=Path, help="keep the made-up banks here, for the next run")
    options = parser.parse_args()
    work = corpora.locomo(options.locomo) if options.locomo else corpora.built_in()
    records = itertools.cycle(item for corpus in work for item in corpus.items)
    items = [item | {"document_id": str(number)} for number, item in zip(range(5000), records, strict=False)]
    questions = [question for corpus in work for question, _ in corpus.questions]
    questions = np.random.default_rng(1).permutation(questions)[:300].tolist()
    print("| | Figure | Against | Ratio |\n| --- | ---: | ---: | ---: |")
    if options.only in (None, "encoder"):
        with server.memsift() as target:
            against_the_encoder(target, items, questions)
    if options.only == "encoder":
        return
    with tempfile.TemporaryDirectory() as scratch:
        home = options.home or Path(scratch, "home")
        with closing(Store(home / "memsift.db")) as store:
            fill(store, items, SIZES | {f"one-of-many-{number}": 50 for number in range(1, 1001)}, **LABELS)
        for name, measure in (("size", when_larger), ("banks", with_many_banks)):
            if options.only in (None, name):
                with server.memsift(home) as target:
                    measure(target, items, questions)


if __name__ == "__main__":
    main()
