"""Count how many false facts the checks on an LLM refuse, and how many true ones."""

import argparse
import os
from collections import Counter

from benchmarks import faithfulness, server
from tests.llm.provider import Provider


def refusal(target, llm, case, fact):
    """The reason that the product records, or None if it stored the fact."""
    llm.script["extract"] = lambda call: faithfulness.answer(case, fact, call.material)
    with target.bank(enable_observations=False) as bank:
        bank.retain([{"content": faithfulness.content(case)}])
        bank.call("POST", "/consolidate")
        bank.settle()
        requests = bank.call("GET", "/llm-requests")["items"]
    if not requests or requests[0]["error"]:
        raise SystemExit(f"it was not put to the LLM: {fact['text']}")
    return next(iter(requests[0]["metadata"]["refusals"]), None)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faithfulness", description=__doc__)
    parser.add_argument("set", choices=("tuning", "unseen"))
    parser.add_argument("-v", "--verbose", action="store_true", help="print each miss")
    options, llm, refused = parser.parse_args(), Provider(), {"true": Counter(), "false": Counter()}
    cases = faithfulness.cases(options.set)
    llm.start()
    os.environ.update(MEMSIFT_LLM_URL=llm.url, MEMSIFT_LLM_MODEL="scripted", MEMSIFT_LLM_QUIET_SECONDS="0")
    try:
        with server.memsift() as target:
            for case in cases:
                for side, counts in refused.items():
                    why = refusal(target, llm, case, case[side])
                    counts[case["kind"]] += bool(why)
                    if options.verbose and bool(why) == (side == "true"):
                        print(side, why or "stored", case[side], case["turns"], sep="\n    ")
    finally:
        llm.stop()
    for side, counts in refused.items():
        print(f"{side} facts refused: {counts.total()} of {len(cases)}", dict(counts))


if __name__ == "__main__":
    main()
