"""Measure what a bank learns from its owner: `python -m benchmarks.learning FILE`.

A file in `feedback/` has kinds of junk, each under a `#` line, with `junk | text` and `keep | text` lines. For each
kind, the first ten junk lines become memories and are invalidated. The other lines are then said to that bank and to
one that was taught nothing. The text is invented and model-written.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from fastapi.testclient import TestClient

from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings

TAUGHT = 10


def kinds(path: Path) -> list[dict[str, list[str]]]:
    found: list[dict[str, list[str]]] = []
    for line in filter(None, path.read_text("utf-8").splitlines()):
        if line.startswith("#"):
            found.append({"junk": [], "keep": []})
        else:
            label, _, text = line.partition(" | ")
            found[-1][label].append(text)
    return found


def is_kept(http: TestClient, bank: str, text: str, name: str) -> bool:
    item = {"content": json.dumps([{"role": "user", "content": text}]), "document_id": name}
    http.post(f"/v1/default/banks/{bank}/memories", json={"items": [item]}).raise_for_status()
    return bool(http.get(f"/v1/default/banks/{bank}/documents/{name}").raise_for_status().json()["memory_unit_count"])


def teach(http: TestClient, bank: str, junk: list[str]) -> None:
    path = f"/v1/default/banks/{bank}/memories"
    for text in junk:
        http.post(path, json={"items": [{"content": text}]}).raise_for_status()
    for memory in http.get(f"{path}/list", params={"state": "valid"}).json()["items"]:
        http.patch(f"{path}/{memory['id']}", json={"state": "invalidated"}).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path)
    every, counts = kinds(parser.parse_args().path), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        services = Services(Settings.load(home=Path(folder) / "home"), wait_for_models=True)
        with TestClient(create_app(services)) as http:
            for number, kind in enumerate(every):
                teach(http, f"taught-{number}", kind["junk"][:TAUGHT])
                for label, texts in (("junk", kind["junk"][TAUGHT:]), ("keep", kind["keep"])):
                    for place, text in enumerate(texts):
                        counts[f"{label}: said"] += 1
                        for bank in ("untaught", "taught"):
                            counts[f"{label}: kept {bank}"] += is_kept(
                                http, f"{bank}-{number}", text, f"{label}{place}"
                            )
    print(json.dumps(counts, indent=2))


if __name__ == "__main__":
    main()
