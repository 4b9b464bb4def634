"""Measure memsift and, given its URL, Hindsight on the same work, and print the table that the docs show."""

import argparse
import json
import shlex
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import corpora, server

AS_CHUNKS = {"retain_extraction_mode": "chunks"}
HINDSIGHT_AT_ITS_FASTEST = {"enable_reranking": False, "enable_graph_retrieval": False}
MORE_IS_BETTER = ("recall@10", "records/s")


def measure(target, work, config, *, as_turns=False):
    found, milliseconds, loading = [], [], 0.0
    for corpus in work:
        items = [_as_turn(item) for item in corpus.items] if as_turns else corpus.items
        with target.bank(**config) as bank:
            began = time.perf_counter()
            bank.retain(items)
            loading += time.perf_counter() - began
            for question, answers in corpus.questions:
                began = time.perf_counter()
                results = bank.recall(question, types=["world", "experience"])
                milliseconds.append((time.perf_counter() - began) * 1000)
                best = list(dict.fromkeys(result["document_id"] for result in results))[:10]
                found.append(len(answers.intersection(best)) / len(answers))
    return {
        "recall@10": statistics.mean(found),
        "recall p50, ms": statistics.median(milliseconds),
        "loading, records/s": sum(len(corpus.items) for corpus in work) / loading,
    }


def growth(target, exchanges=1000, compared=100):
    """How much dearer an exchange is to retain at the end of a long conversation than near its start."""
    milliseconds = []
    with target.bank() as bank:
        for number in range(exchanges):
            said = {"user": f"run {number} failed too, try again", "assistant": f"Trying with a limit of {number}."}
            turns = [{"role": role, "content": text} for role, text in said.items()]
            item = {"content": json.dumps([turns]), "document_id": "long", "update_mode": "append"}
            began = time.perf_counter()
            bank.call("POST", "/memories", {"items": [item]})
            milliseconds.append((time.perf_counter() - began) * 1000)
    return statistics.median(milliseconds[-compared:]) / statistics.median(milliseconds[:compared])


def load_every_model(target):
    with target.bank() as bank:
        bank.retain([{"content": "The shop opens at nine."}, {"content": "The shop now opens at ten."}])
        while bank.recall("When does the shop open?", budget="high")[0]["scores"]["reranker"] is None:
            time.sleep(1)


def _as_turn(item):
    return item | {"content": json.dumps([{"role": "user", "content": item["content"]}])}


def row(name, ours, theirs):
    figures = ["" if value is None else f"{value:.3f}" if value < 1 else f"{value:,.1f}" for value in (ours, theirs)]
    ratio = theirs and (ours / theirs if name.endswith(MORE_IS_BETTER) else theirs / ours)
    print(f"| {name} | {figures[0]} | {figures[1]} | {f'{ratio:.1f}×' if ratio else ''} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--hindsight", metavar="URL", help="where Hindsight serves")
    parser.add_argument("--hindsight-command", help="start it with this, to measure its start-up and memory too")
    parser.add_argument("--locomo", type=Path, metavar="FILE")
    parser.add_argument("--lifebench", type=Path, nargs="+", default=[], metavar="USER_FOLDER")
    options = parser.parse_args()
    works = {"LoCoMo": options.locomo and corpora.locomo(options.locomo)}
    works["LifeBench"] = [corpora.lifebench(folder) for folder in options.lifebench]
    works = {name: work for name, work in works.items() if work} or {"Built-in": corpora.built_in()}
    with ExitStack() as stack:
        ours, peer = stack.enter_context(server.memsift()), options.hindsight and server.Server(options.hindsight)
        if peer and options.hindsight_command:
            peer = stack.enter_context(server.started(shlex.split(options.hindsight_command), peer.url))
        print("| | memsift | Hindsight | Better by |\n| --- | ---: | ---: | ---: |")
        row("Start-up, s", ours.start_seconds, peer and peer.start_seconds)
        row("Idle memory, MB", ours.megabytes(), peer and peer.megabytes())
        for place, (name, work) in enumerate(works.items()):
            figures = measure(ours, work, AS_CHUNKS)
            theirs = measure(peer, work, AS_CHUNKS | HINDSIGHT_AT_ITS_FASTEST) if peer else {}
            for figure, value in figures.items():
                row(f"{name} {figure}", value, theirs.get(figure))
            gated = measure(ours, work, {}, as_turns=True) if place == 0 else {}
            for figure in [figure for figure in gated if figure.endswith(MORE_IS_BETTER)]:
                row(f"{name} through the gate, {figure}", gated[figure], theirs.get(figure))
        row("Memory after the run, MB", ours.megabytes(), peer and peer.megabytes())
        load_every_model(ours)
        row("Peak memory with every model loaded, MB", ours.peak_megabytes(), None)
        row("Cost of a conversation's 1,000th exchange, against its first", growth(ours), None)


if __name__ == "__main__":
    main()
