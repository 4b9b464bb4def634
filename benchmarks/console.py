"""How the console's pages slow down as a bank grows: `python -m benchmarks.console`.

Two banks of the same make-up are written straight into one store. Each page is asked of one and then the other, in
process, and the median processor times are compared. The exit code is 1 if a list or detail page exceeds the target.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import httpx2
import numpy as np

from memsift.domain.history import Action, Change, ReviewItem
from memsift.domain.job import Job
from memsift.domain.labels import DEFAULT_TOPICS
from memsift.domain.memory import Evidence, Memory, entity_id, new_id
from memsift.domain.selection import MemoryFilter, Paging
from memsift.domain.source import Document, Part, Passage
from memsift.models.registry import Vector
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings

TARGET, ROUNDS, PER_DOCUMENT = 3, 15, 10
PAGES = {
    "overview": "",
    "memories": "/memories",
    "memories, page 15": "/memories?page=15",
    "memories by topic and stage": "/memories?topic=infra&stage=knowledge",
    "memories by state": "/memories?state=superseded",
    "memories by tag": "/memories?tag=session:7",
    "memories by date": "/memories?to={day}",
    "search, a common word": "/memories?q=port",
    "search, Chinese": "/memories?q=端口",
    "search, no match": "/memories?q=zeppelin",
    "one memory": "/memories/{memory}",
    "review": "/review",
    "documents": "/documents",
    "one document": "/document?id=session-7",
    "entities": "/entities",
    "one entity": "/entities/{entity}",
    "observations": "/observations",
    "operations": "/operations",
    "failed operations": "/operations?status=failed",
    "history": "/history",
}
AFTER_A_WRITE = ("memories", "overview", "entities")
SCANS = {"search inside words": "/memories?q=ppeli&inside=1", "search of the sources": "/documents?q=zeppelin"}
"""These read all of a bank's text, so they are reported and not held to the target."""


def fill(services, size):
    """Of every ten: one is replaced and one is a decision. One in 100 is in review, one in 20 an observation."""
    chance, now = random.Random(size), services.clock()
    vectors = [Vector("random", row) for row in np.random.default_rng(0).standard_normal((50, 384), np.float32)]
    with services.store.write() as tx:
        bank = tx.banks.find_or_add(str(size), now).key
        for number in range(size // PER_DOCUMENT):
            at = now - timedelta(days=365) * (1 - number * PER_DOCUMENT / size)
            made = _add_document(tx, bank, f"session-{number}", [f"session:{number}"], at, chance, vectors, size)
            if number % 2:
                tx.observations.set_sources(bank, made[9].key, [made[7].key, made[8].key])
                tx.memories.save(made[9], replace(made[9], type="observation"))
            if number % 10 == 0:
                pair = {"memory": made[3].key, "other": made[2].key}
                tx.reviews.add(ReviewItem(bank=bank, question="conflict", created_at=at, **pair))
            tx.jobs.add(Job.new(bank, "batch_retain", at, status="failed" if number == 3 else "completed"))


def _add_document(tx, bank, name, tags, at, chance, vectors, size):
    document = tx.documents.add(Document(bank=bank, id=name, tags=tags, created_at=at, updated_at=at)).key
    part = tx.parts.add(Part(bank=bank, document=document, tags=tags), text="").key
    action = tx.actions.add(Action(bank=bank, name="retain", actor="agent", transport="http", at=at, document_id=name))
    ids, made, links = [new_id() for _ in range(PER_DOCUMENT)], [], []
    where = {"bank": bank, "document_id": name, "said_at": at, "recorded_at": at}
    for position, memory_id in enumerate(ids):
        host, owner, port = f"Node{chance.randrange(size // 20)}", f"Owner{position}", chance.randrange(9000)
        text = f"{host} 的端口是 {port}，由 {owner} 负责。" if position % 3 else f"{owner} runs {host} on port {port}."
        source = Passage(document=document, part=part, position=position, role="user", text=text, digest="", **where)
        passage = tx.passages.add(source).key
        labels = {"kind": "fact", "stage": "decision" if position == 4 else "knowledge", "entities": [host, owner]}
        memory = Memory(id=memory_id, text=text, tags=tags, true_from=at, updated_at=at, **labels, **where)
        memory = replace(memory, topic=chance.choice(DEFAULT_TOPICS).value, passage=passage, position=position)
        if position == 0:
            memory = replace(memory, state="superseded", superseded_by=ids[1], true_until=at)
        made.append(tx.memories.add(memory, vector=chance.choice(vectors)))
        about = {"bank": bank, "memory": made[-1].key, "passage": passage}
        links.append(Evidence(text=text, sentence=text, origin="user", said_at=at, **about))
    tx.evidence.add_all(links)
    tx.changes.add_all([Change(bank=bank, action=action.key, memory=m.key, before=None, after={}) for m in made])
    return made


class Side:
    def __init__(self, services, get, size):
        self.services, self.get, self.size = services, get, size
        with services.store.read() as tx:
            wanted = MemoryFilter(states=("superseded",), document_id="session-7")
            [self.memory] = tx.memories.page(tx.banks.named(str(size)).key, wanted, services.clock(), Paging(1)).items

    def milliseconds(self, path, *, after_a_write=False):
        if after_a_write:
            with self.services.store.write() as tx:
                tx.memories.save(self.memory, replace(self.memory, updated_at=self.services.clock()))
        day = (self.services.clock() - timedelta(days=200)).date()
        address = f"/banks/{self.size}" + path.format(memory=self.memory.id, entity=entity_id("Owner1"), day=day)
        began = time.process_time()
        self.get(address).raise_for_status()
        return (time.process_time() - began) * 1000


def compare(name, sides, path, rounds=ROUNDS, **options):
    times = [[side.milliseconds(path, **options) for side in sides] for _ in range(rounds)]
    small, large = map(statistics.median, zip(*times, strict=True))
    print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.1f} |", flush=True)
    return large / small


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[1000, 100_000])
    parser.add_argument("--home", type=Path, help="keep the store here, to use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, asyncio.Runner() as runner:
        services = Services(Settings.load(home=arguments.home or Path(scratch) / "home"))
        with services.store.read() as tx:
            lacking = [size for size in arguments.sizes if not tx.banks.find(str(size))]
        for size in lacking:
            fill(services, size)
        # With no lifespan, no worker runs and adds to the time.
        http = httpx2.AsyncClient(transport=httpx2.ASGITransport(create_app(services)), base_url="http://localhost")

        def get(address):
            return runner.run(http.get(address))

        sides = [Side(services, get, size) for size in arguments.sizes]
        print("| Page | {:,}, ms | {:,}, ms | Ratio |\n| --- | ---: | ---: | ---: |".format(*arguments.sizes))
        get("/banks")
        compare("the first list, which loads the index", sides, PAGES["memories"], rounds=1)
        ratios = [compare(name, sides, path) for name, path in PAGES.items()]
        ratios += [compare(f"{n}, after a write", sides, PAGES[n], after_a_write=True) for n in AFTER_A_WRITE]
        for name, path in SCANS.items():
            compare(name, sides, path, rounds=3)
        services.store.close()
    raise SystemExit(max(ratios) > TARGET)


if __name__ == "__main__":
    main()
