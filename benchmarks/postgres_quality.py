"""Recall@10 on PostgreSQL, as `python -m benchmarks` measures it on SQLite: in memory, and as a large bank's is."""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from fastapi.testclient import TestClient

from benchmarks import corpora
from benchmarks.server import Bank
from memsift.jobs.search_tables import SearchTableKeeper
from memsift.recall import large
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from tests.postgres import Cluster


def shares_found(bank, corpus):
    for question, answers in corpus.questions:
        results = bank.recall(question, types=["world", "experience"])
        best = list(dict.fromkeys(result["document_id"] for result in results))[:10]
        yield len(answers.intersection(best)) / len(answers)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.postgres_quality", description=__doc__)
    parser.add_argument("--locomo", type=Path, metavar="FILE")
    parser.add_argument("--lifebench", type=Path, nargs="+", default=[], metavar="USER_FOLDER")
    parser.add_argument("--database-url", help="a database for this alone, kept between runs; by default a scratch one")
    options = parser.parse_args()
    works = {"LoCoMo": options.locomo and corpora.locomo(options.locomo)}
    works["LifeBench"] = [corpora.lifebench(folder) for folder in options.lifebench]
    works = {name: work for name, work in works.items() if work} or {"Built-in": corpora.built_in()}
    large.WHOLE = large.WHOLE_PERIOD = 0  # Banks of this size would otherwise be fetched whole.
    with ExitStack() as stack:
        url = options.database_url or stack.enter_context(Cluster()).new_database()
        home, models, clients = Path(stack.enter_context(tempfile.TemporaryDirectory()), "home"), None, []
        for size in (10**12, 1):
            settings = Settings.load(home=home, database_url=url, large_bank=size, backups_kept=0)
            services = Services(settings, models=models, wait_for_models=True, brief=True)
            models = services.models
            clients.append(stack.enter_context(TestClient(create_app(services))))
        print("| Recall@10 | In memory | By PostgreSQL's indexes |\n| --- | ---: | ---: |")
        for name, work in works.items():
            found = ([], [])
            for number, corpus in enumerate(work):
                banks = [Bank(http, f"/v1/default/banks/{name}-{number}") for http in clients]
                banks[0].call("PATCH", "/config", {"updates": {"retain_extraction_mode": "chunks"}})
                if banks[0].call("GET", "/documents")["total"] < len(corpus.items):
                    banks[0].retain(corpus.items)
                SearchTableKeeper(services.store, models, 1)()
                for shares, bank in zip(found, banks, strict=True):
                    shares += shares_found(bank, corpus)
            print(f"| {name} | {statistics.mean(found[0]):.3f} | {statistics.mean(found[1]):.3f} |", flush=True)


if __name__ == "__main__":
    main()
