"""What recall and source search find in public sets, and recall's speed beside an earlier release."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks import corpora, server
from benchmarks.speed import AS_CHUNKS, milliseconds, row

ROUNDS = 5


def found(results, count, unit=lambda name: name):
    """The first few documents, or the first few of whatever `unit` makes of their ids."""
    return set(list(dict.fromkeys(unit(each["document_id"]) for each in results))[:count])


def session_of(turn):
    return turn.partition(":")[0]


def as_chunks(target, corpus):
    with target.bank(**AS_CHUNKS) as bank:
        bank.retain(corpus.items)
        for question, wanted in corpus.questions:
            results, sessions = bank.recall(question), set(map(session_of, wanted))
            yield (
                len(wanted & found(results, 10)) / len(wanted),
                bool(sessions & found(results, 5, session_of)),
                len(sessions & found(results, 10, session_of)) / len(sessions),
            )


def through_the_extractor(target, corpus):
    with target.bank() as bank:
        turns = [json.dumps([{"role": "user", "content": item["content"]}]) for item in corpus.items]
        bank.retain([item | {"content": turn} for item, turn in zip(corpus.items, turns, strict=True)])
        for question, wanted in corpus.questions:
            sources = bank.call("POST", "/sources/search", {"query": question, "around": 0})["results"]
            yield [len(wanted & found(results, 10)) / len(wanted) for results in (bank.recall(question), sources)]


def quality(target, locomo, lifebench):
    def means(measure, sets):
        return np.mean([scores for corpus in sets for scores in measure(target, corpus)], axis=0)

    figures = {}
    if locomo:
        names = ("recall@10", "a right session among the first 5", "recall@10 by session")
        figures |= zip((f"LoCoMo as chunks, {name}" for name in names), means(as_chunks, locomo), strict=True)
        names = ("LoCoMo through the extractor, recall@10", "The same bank by source search, recall@10")
        figures |= zip(names, means(through_the_extractor, locomo), strict=True)
    if lifebench:
        figures["LifeBench as chunks, recall@10"] = means(as_chunks, lifebench)[0]
    for name, value in figures.items():
        print(f"| {name} | {value:.3f} |", flush=True)


def speed(name, targets, corpus, **config):
    """The two take turns, so that a change in the machine's pace falls on both."""
    with targets[0].bank(**config) as ours, targets[1].bank(**config) as theirs:
        for bank in (ours, theirs):
            bank.retain(corpus.items)
        questions = [question for question, _ in corpus.questions] * ROUNDS
        times = [[milliseconds(bank.recall, question) for bank in (ours, theirs)] for question in questions]
    row(f"Recall p50, {name}", *np.median(times, axis=0), "ms")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall", description=__doc__)
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--lifebench", type=Path, nargs="*", default=[])
    parser.add_argument("--beside", metavar="PYTHON", help="time recall beside the release that this interpreter has")
    options = parser.parse_args()
    locomo = corpora.locomo(options.locomo) if options.locomo else []
    lifebench = list(map(corpora.lifebench, options.lifebench))
    with server.memsift() as target:
        if not options.beside:
            quality(target, locomo, lifebench)
            return
        with server.memsift(python=options.beside) as earlier:
            speed("the project's own statements", (target, earlier), *corpora.built_in())
            for name, sets in (("LoCoMo", locomo), ("LifeBench", lifebench)):
                for corpus in sets[:1]:
                    speed(f"{name} as chunks", (target, earlier), corpus, **AS_CHUNKS)


if __name__ == "__main__":
    main()
