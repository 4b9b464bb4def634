"""Measure memsift and, given its URL, Hindsight on the same work, and print the table that the docs show."""

import argparse
import json
import shlex
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import corpora, server

AS_CHUNKS = {"retain_extraction_mode": "chunks"}
HINDSIGHT_AT_ITS_FASTEST = {"enable_reranking": False, "enable_graph_retrieval": False}
CLIENTS = 16
MORE_IS_BETTER = ("recall@10", "records/s", "recalls/s")


def measure(target, work, config, *, as_turns=False):
    found, milliseconds, loading, crowded = [], [], 0.0, None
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
            crowded = crowded or throughput(bank, [question for question, _ in corpus.questions])
    return {
        "recall@10": statistics.mean(found),
        "recall p50, ms": statistics.median(milliseconds),
        f"{CLIENTS} clients at once, recalls/s": crowded,
        "loading, records/s": sum(len(corpus.items) for corpus in work) / loading,
    }


def throughput(bank, questions, seconds=15):
    """The clients share the server's cores, so they are as light as can be."""
    address, deadline = urlsplit(bank.base), time.perf_counter() + seconds

    def client(number):
        with closing(HTTPConnection(address.netloc)) as http:
            for done, question in enumerate(cycle(questions[number::CLIENTS] or questions)):
                if time.perf_counter() > deadline:
                    return done
                body = json.dumps({"query": question, "types": ["world", "experience"]})
                http.request("POST", f"{address.path}/memories/recall", body, {"Content-Type": "application/json"})
                reply = http.getresponse()
                if not reply.read() or reply.status != 200:
                    raise SystemExit(f"a recall was answered with {reply.status}")
        return 0

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(client, range(CLIENTS))) / (time.perf_counter() - deadline + seconds)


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
            for figure in [figure for figure in gated if figure.endswith(("recall@10", "records/s"))]:
                row(f"{name} through the gate, {figure}", gated[figure], theirs.get(figure))
        row("Memory after the run, MB", ours.megabytes(), peer and peer.megabytes())
        load_every_model(ours)
        row("Peak memory with every model loaded, MB", ours.peak_megabytes(), None)
        row("Cost of a conversation's 1,000th exchange, against its first", growth(ours), None)


if __name__ == "__main__":
    main()
