"""Put true and false facts to the checks on an LLM, each as the answer to its own conversation."""

import json
from pathlib import Path

from benchmarks.corpora import json_lines

FOLDER = Path(__file__).parent


def cases(name):
    return json_lines(FOLDER / f"{name}.jsonl")


def answer(case, fact, material):
    """The LLM is not shown a tool's turn, so one that is cited is given as the turn that follows it."""
    shown = [number for number, (role, _) in enumerate(case["turns"]) if role != "tool"]
    assert len(shown) == len(material["turns"])
    cites = [{"turn": sum(each < number for each in shown) + 1, "words": words} for number, words in fact["cites"]]
    return json.dumps({"facts": [fact | {"cites": cites}]})


def content(case):
    return json.dumps([{"role": role, "content": text} for role, text in case["turns"]])
