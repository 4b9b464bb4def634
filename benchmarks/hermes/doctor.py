"""Score the doctor on labelled memory files, and print each entry that it gets wrong.

python benchmarks/hermes/doctor.py [FILE]
"""

import sys
import tempfile
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

from fastapi.testclient import TestClient

from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from memsift.text.hermes_memory import joined

AS_OF = datetime(2026, 12, 1, tzinfo=UTC)

Home = dict[str, list[list[str]]]


def read_homes(path: Path) -> dict[str, Home]:
    homes: dict[str, Home] = defaultdict(dict)
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("["):
            home, name = line.strip("[]").split("/")
            homes[home][name] = []
        elif line and not line.startswith("#"):
            homes[home][name].append(line.split(" | ", 1))
    return homes


def main(path: Path) -> None:
    right, total = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        services = Services(Settings.load(home=Path(folder, "home")), lambda: AS_OF, wait_for_models=True)
        with TestClient(create_app(services)) as http:
            for home in read_homes(path).values():
                files = {name: {"text": joined(text for _, text in rows), "limit": 2200} for name, rows in home.items()}
                report = http.post("/v1/default/banks/default/hermes/doctor", json={"files": files}).json()
                for name, rows in home.items():
                    for (expected, _), entry in zip(rows, report["files"][name]["entries"], strict=True):
                        total[expected] += 1
                        right[expected] += entry["verdict"] == expected
                        if entry["verdict"] != expected:
                            print(f"{expected}, but got {entry['verdict']} (pair {entry['pair']}): {entry['text']}")
    print(", ".join(f"{verdict} {right[verdict]}/{count}" for verdict, count in total.items()))
    print(f"problems found: {right.total() - right['keep']}/{total.total() - total['keep']}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("homes.txt"))
