"""The processor time of the entity routes on a small bank and on a large one, asked in turn.

python -m benchmarks.entities
"""

import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

from fastapi.testclient import TestClient

from memsift.domain.memory import Memory, entity_id
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings

SIZES = (1000, 100_000)
PATHS = {
    "list": "/entities",
    "search": "/entities?q=name+12",
    "one": f"/entities/{entity_id('Name 1')}",
    "graph": "/entities/graph?limit=100",
}


def fill(services, size):
    """Each memory names three entities: a few are everywhere, and most are rare."""
    random, now = Random(size), services.clock()
    with services.store.write() as tx:
        bank = tx.banks.find_or_add(str(size), now)
        times = dict.fromkeys(("said_at", "recorded_at", "true_from", "updated_at"), now)
        for _ in range(size):
            names = [f"Name {int((size / 4) ** random.random())}" for _ in range(3)]
            tx.memories.add(Memory(bank=bank.key, text=", ".join(names), entities=names, **times))


def milliseconds(http, size, path):
    began = time.process_time()
    http.get(f"/v1/default/banks/{size}{path}").raise_for_status()
    return (time.process_time() - began) * 1000


def main():
    with tempfile.TemporaryDirectory() as scratch:
        services = Services(Settings.load(home=Path(scratch, "home")))
        for size in SIZES:
            fill(services, size)
        http = TestClient(create_app(services), "http://localhost")  # Not entered, so no worker runs.
        print(f"first request at {SIZES[-1]:,}: {milliseconds(http, SIZES[-1], '/entities'):.0f} ms")
        for name, path in PATHS.items():
            rounds = [[milliseconds(http, size, path) for size in SIZES] for _ in range(21)]
            small, large = map(median, zip(*rounds, strict=True))
            print(f"{name}: {small:.1f} ms and {large:.1f} ms, {large / small:.1f} times")


if __name__ == "__main__":
    main()
