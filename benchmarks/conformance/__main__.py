"""Send the same requests to memsift and to a running Hindsight 1.1.0, and compare statuses and shapes.

python -m benchmarks.conformance URL

Give memsift an LLM with MEMSIFT_LLM_URL and MEMSIFT_LLM_MODEL; one with a fixed answer will do. If Hindsight has none,
the replies that need one are checked against its schema only.
Start Hindsight with HINDSIGHT_API_WEBHOOK_ALLOWED_HOSTS=127.0.0.1, and with HINDSIGHT_API_AUDIT_LOG_ENABLED,
HINDSIGHT_API_LLM_TRACE_ENABLED and HINDSIGHT_API_ENABLE_BANK_LLM_HEALTH set to true.
It fails on an operation that it does not try, and on a difference that deliberate.toml does not explain.
"""

import os
import re
import sys
import tomllib
from pathlib import Path
from uuid import uuid4

import httpx2

from benchmarks import server
from benchmarks.conformance.caller import Caller
from benchmarks.conformance.comparing import Schema, differences
from benchmarks.conformance.receiver import Receiver
from benchmarks.conformance.tour import tour

DELIBERATE = tomllib.loads(Path(__file__).with_name("deliberate.toml").read_text("utf-8"))["difference"]


def replies_of(url):
    with httpx2.Client(base_url=url, timeout=120, trust_env=False) as http, Receiver() as receiver:
        tour(caller := Caller(http, f"conformance-{uuid4().hex[:8]}"), receiver)
        receiver.shutdown()
    return caller.replies


def reason_for(label, difference):
    fitting = (each for each in DELIBERATE if re.search(each["request"], label) and re.match(each["is"], difference))
    return next((each["why"] for each in fitting), None)


def report(ours, theirs, schema):
    found = {label: sorted(differences(ours[label], theirs[label], schema)) for label in theirs}
    reasons = {(label, each): reason_for(label, each) for label, several in found.items() for each in several}
    for why in dict.fromkeys(filter(None, reasons.values())):
        print(f"Deliberate, in {len({label for (label, _), its in reasons.items() if its == why})}: {why}")
    for each in DELIBERATE:
        if each["why"] not in reasons.values():
            print(f"Not seen in this run: {each['why']}")
    unexplained = [pair for pair, why in reasons.items() if why is None]
    for label, difference in unexplained:
        print(f"DIFFERENT {label}: {difference}")
    untried = sorted(schema.operations.keys() - {reply.operation for reply in theirs.values()})
    for operation in untried:
        print(f"UNTRIED {operation}")

    served = [(reply, theirs[label]) for label, reply in ours.items() if reply.status < 300]
    both = {reply.operation for reply, other in served if other.status < 300} & schema.operations.keys()
    valid = sum(not schema.violations(reply) for reply, _ in served)
    total = len(schema.operations)
    print(f"{total - len(untried)} of {total} operations tried, {len(both)} served by both")
    print(f"{sum(not each for each in found.values())} of {len(found)} replies alike in status and shape")
    print(f"{valid} of memsift's {len(served)} successful replies valid by Hindsight's schema")
    print(f"{len({label for label, _ in unexplained})} replies differ without a reason")
    return bool(unexplained or untried)


def main(url):
    os.environ["MEMSIFT_WEBHOOK_ALLOWED_HOSTS"] = "127.0.0.1"
    schema = Schema(httpx2.get(f"{url}/openapi.json", trust_env=False).json())
    with server.memsift() as started:
        ours = replies_of(started.url)
    return report(ours, replies_of(url), schema)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1].rstrip("/")))
