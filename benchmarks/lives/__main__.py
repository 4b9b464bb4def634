"""Score a scratch server on the lives, and measure what they cost it."""

import argparse
import json
import random
from pathlib import Path

from benchmarks import lives, server
from benchmarks.cleanliness import Player

PASTE = 90_000


def processor_seconds(target):
    return sum(target.process.cpu_times()[:2])


def cost_of_a_paste(target):
    """Of one exchange in which the user pastes a log, a table and prose from elsewhere."""
    chance = random.Random(0)
    pool = [line for path in lives.LIVES for line in path.read_text("utf-8").splitlines() if len(line) > 40]
    paste = "\n".join(chance.choices(pool, k=PASTE // 40))[:PASTE]
    turns = [
        {"role": "user", "content": f"what do you make of this?\n{paste}"},
        {"role": "assistant", "content": "Hm."},
    ]
    with target.bank() as bank:
        before = processor_seconds(target)
        bank.retain([{"content": json.dumps(turns)}])
        return processor_seconds(target) - before


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lives", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=lives.LIVES)
    parser.add_argument("-v", "--verbose", action="store_true", help="print each miss")
    options, score, count = parser.parse_args(), lives.Score(), 0
    with server.memsift() as target:
        idle, before = target.megabytes(), processor_seconds(target)
        for life in map(lives.read, options.paths):
            # Asking for the LLM's work at once would otherwise cost a call for observations after each session.
            with target.bank(enable_observations=not target.llm()) as bank:
                for session in life["session"]:
                    said = lives.exchanges(session)
                    Player(bank, {}, has_llm=False).chat([turn for each in said for turn in each], session)
                    count += len(said)
                    if target.llm():
                        bank.call("POST", "/consolidate")
                        bank.settle()
                memories = bank.call("GET", "/memories/list", limit=1000)["items"]
                score.add(life, [each["text"] for each in memories if each["fact_type"] != "observation"])
        each = (processor_seconds(target) - before) / count
        used = target.llm()
        paste, peak = cost_of_a_paste(target), target.peak_megabytes()
    print(*score.misses if options.verbose else (), sep="\n")
    for figure, cases in score.cases.items():
        print(f"{figure}: {score.share(figure):.2f} ({sum(cases)} of {len(cases)})")
    print(
        f"processor time: {each:.2f} s an exchange; {paste / each:.1f} times that for a paste of {PASTE:,} characters"
    )
    if used:
        calls, tokens = (sum(day[name] for day in used["days"]) for name in ("calls", "tokens"))
        print(
            f"LLM: {calls} calls for {count} exchanges; {tokens / count:.0f} tokens an exchange, its own text included"
        )
    print(f"memory: {idle:.0f} MB idle, {peak:.0f} MB at most")


if __name__ == "__main__":
    main()
