"""Measure `clean`: `python -m benchmarks.cleaning quality FILE...`, or `python -m benchmarks.cleaning scale`.

A bank in `polluted/` is a list of sessions. `# 12` starts one that was 12 days ago, and each line is a memory:
`noise | text`, `keep NAME | text`, `duplicate NAME | text`, `stale NAME | text`, or `secret | text | value`.
NAME ties a duplicate, or a stale value, to the memory that should be kept. The text is invented and model-written.
"""

import argparse
import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

from fastapi.testclient import TestClient

from memsift.models.registry import Models
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from training import turns

BANK = "/v1/default/banks/polluted"
SESSION = 12


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    text: str
    session: int
    said_at: datetime
    name: str = ""
    secret: str = ""


def read(path: Path) -> list[Row]:
    rows, session, said_at = [], 0, datetime.now(UTC)
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("#"):
            session, said_at = session + 1, datetime.now(UTC) - timedelta(days=int(line[1:]))
        else:
            head, text, *secret = line.split(" | ")
            label, _, name = head.partition(" ")
            rows.append(Row(label, text, session, said_at := said_at + timedelta(minutes=1), name, *secret))
    return rows


def invented(size: int) -> list[Row]:
    """Distinct sentences of the training conversations, with one in ten repeated word for word."""
    chance, start = random.Random(size), datetime.now(UTC) - timedelta(days=90)
    conversations = turns.conversations("train")
    chance.shuffle(conversations)
    texts = list(dict.fromkeys(example.text for conversation in conversations for example in conversation))
    texts = texts[: size - size // 10]
    texts += chance.choices(texts, k=size - len(texts))
    step = timedelta(days=80) / size
    return [Row("", text, place // SESSION, start + place * step) for place, text in enumerate(texts)]


@contextmanager
def loaded(rows: Sequence[Row], models: Models) -> Iterator[TestClient]:
    with tempfile.TemporaryDirectory() as folder:
        services = Services(Settings.load(home=Path(folder) / "home"), models=models, wait_for_models=True)
        with TestClient(create_app(services)) as http:
            http.patch(f"{BANK}/config", json={"updates": {"retain_extraction_mode": "chunks"}}).raise_for_status()
            items = [
                {"content": row.text, "timestamp": row.said_at.isoformat(), "document_id": str(row.session)}
                for row in rows
            ]
            for start in range(0, len(items), 500):
                appended = [item | {"update_mode": "append"} for item in items[start : start + 500]]
                http.post(f"{BANK}/memories", json={"items": appended}).raise_for_status()
            yield http


def clean(http: TestClient) -> Any:
    plan = http.post(f"{BANK}/clean").raise_for_status().json()
    return http.post(f"{BANK}/clean", json={"confirm": plan["confirm"]}).raise_for_status().json()


def quality(path: Path, models: Models, *, verbose: bool) -> dict[str, Any]:
    rows = read(path)
    with loaded(rows, models) as http:
        cleaning = clean(http)
        listed = http.get(f"{BANK}/memories/list", params={"state": "all", "limit": len(rows)}).json()["items"]
    reasons = {memory["text"]: memory["invalidation_reason"] for memory in listed}
    live = {memory["text"] for memory in listed if memory["state"] == "valid"}
    scores = defaultdict(list)
    for row in rows:
        wordings = [each for each in rows if row.name and each.name == row.name and each.label != "stale"] or [row]
        alive = sum(each.text in live for each in wordings)
        name, is_right = {
            "keep": ("valuable_kept", alive > 0),
            "duplicate": ("duplicates_merged", alive < 2),
            "secret": ("secrets_gone", not any(row.secret in text for text in reasons)),
        }.get(row.label, (f"{row.label}_retired", row.text not in live))
        scores[name].append(is_right)
        if verbose and not is_right:
            print(f"  {row.label}: {row.text} ({reasons.get(row.text) or 'kept'})")
    figures = {name: f"{mean(marks):.3f} of {len(marks)}" for name, marks in sorted(scores.items())}
    return {"bank": path.name, **figures, "for_review": cleaning["changes"]["review"]["count"]}


def scale(size: int, models: Models) -> dict[str, Any]:
    """In seconds of CPU, with the models loaded beforehand."""
    rows = invented(size)
    started = time.process_time()
    models.encode([row.text for row in rows])
    embedding = time.process_time() - started
    with loaded(rows, models) as http:
        started = time.process_time()
        report = http.post(f"{BANK}/audit").raise_for_status().json()
        auditing = time.process_time() - started
        cleaning = clean(http)
        both = time.process_time() - started
    times = {"embedding": embedding, "audit": auditing, "clean": both - auditing, "times_embedding": both / embedding}
    figures = {name: round(value, 1) for name, value in times.items()}
    return {"memories": report["total"], **figures, "before": cleaning["before"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=("quality", "scale"))
    parser.add_argument("banks", nargs="*", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000])
    parser.add_argument("-v", "--verbose", action="store_true", help="list the mistakes")
    options = parser.parse_args()
    models = Models(Settings.load())
    if options.suite == "quality":
        for path in options.banks:
            print(json.dumps(quality(path, models, verbose=options.verbose)), flush=True)
    else:
        models.backbone.get()
        for size in options.sizes:
            models.entailment.get()
            print(json.dumps(scale(size, models)), flush=True)


if __name__ == "__main__":
    main()
