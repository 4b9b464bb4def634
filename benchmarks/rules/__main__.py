"""A rule that is given to a coding agent and later changed: python -m benchmarks.rules FILE [-v]

Each line of the file has the `first` and `later` messages, words of the `old` and `new` values, and the rule's `scope`.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from memsift import Memsift


def play(api, case):
    """What the next session starts with, and what the bank holds, after each message."""
    for name in ("first", "later"):
        turns = [{"role": "user", "content": case[name]}, {"role": "assistant", "content": "Understood."}]
        api.retain(json.dumps(turns))
        yield api.get("~/agent/preferences", project=api.project)["memories"], api.memories()["items"]


def holding(words, memories):
    return [each for each in memories if words.casefold() in each["text"].casefold()]


def outcomes(api, case):
    (standing, before), (_, after) = play(api, case)
    yield "the rule is stored", bool(stored := holding(case["old"], before))
    yield "its change is stored", bool(holding(case["new"], after))
    if stored:
        yield "a stored rule starts the next session", bool(holding(case["old"], standing))
        yield (
            f"a stored {case['scope']} rule has that scope",
            bool(stored[0]["project"]) == (case["scope"] == "project"),
        )
        yield "a stored rule is gone after its change", not holding(case["old"], after)


def main():
    counts, cases = Counter(), map(json.loads, Path(sys.argv[1]).read_text("utf-8").splitlines())
    with tempfile.TemporaryDirectory() as scratch, Memsift(home=Path(scratch, "home")) as memsift:
        for number, case in enumerate(cases):
            for figure, holds in outcomes(memsift.client(str(number), "shop"), case):
                counts[figure, holds] += 1
                if not holds and "-v" in sys.argv:
                    print(f"NOT {figure}: {case['first']} → {case['later']}")
    for figure in dict.fromkeys(figure for figure, _ in counts):
        print(f"{figure}: {counts[figure, True]} of {counts[figure, True] + counts[figure, False]}")


if __name__ == "__main__":
    main()
