"""Load a running Hindsight, move the bank to memsift by its export and by its URL, and compare every fact.

python -m benchmarks.migration URL
"""

import os
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from benchmarks import corpora, server

_TIMES = ("mentioned_at", "occurred_start", "occurred_end")


def fill(bank):
    [corpus] = corpora.built_in()
    tagged = [item | {"tags": [f"shelf:{at % 7}", "home"][: at % 3]} for at, item in enumerate(corpus.items)]
    bank.retain([item | {"document_id": f"notes/{at}", "context": "a note"} for at, item in enumerate(tagged)])
    rows = bank.call("GET", "/memories/list", limit=1000)["items"]
    for row in rows[::10]:
        bank.call("PATCH", f"/memories/{row['id']}", {"state": "invalidated", "reason": "no longer so"})
    for row in rows[5::10]:
        edit = {"text": f"{row['text']} (checked)", "occurred_start": "2025-05-05T00:00:00Z"}
        bank.call("PATCH", f"/memories/{row['id']}", edit)
    bank.settle()


def facts(bank):
    lists = (bank.call("GET", "/memories/list", state=state, limit=1000)["items"] for state in ("valid", "invalidated"))
    return {
        (
            *(row[name] for name in ("text", "state", "invalidation_reason", "document_id", "context")),
            *(row[name] and datetime.fromisoformat(row[name]) for name in _TIMES),
            frozenset(row["tags"]),
        )
        for rows in lists
        for row in rows
    }


def export(bank, url, path):
    operation = bank.call("POST", "/transfer/export")["operation_id"]
    bank.settle()
    address = bank.call("GET", f"/operations/{operation}")["result_metadata"]["download_url"]
    path.write_bytes(bank.http.get(url + address).raise_for_status().content)
    return path


def main(url):
    with server.Server(url).bank() as theirs, server.memsift() as target, tempfile.TemporaryDirectory() as scratch:
        fill(theirs)
        expected, lost = facts(theirs), 0
        archive = export(theirs, url, Path(scratch, "export.zip"))
        for way, source in {"export": [archive], "URL": [url, "--from-bank", theirs.id]}.items():
            with target.bank() as ours:
                command = [sys.executable, "-m", "memsift", "import", *source, "--bank", ours.id, "--json"]
                subprocess.run(command, env=os.environ | {"MEMSIFT_URL": target.url}, check=True, capture_output=True)
                found = facts(ours)
            print(f"By {way}: {len(found & expected)} of {len(expected)} facts alike, {len(found - expected)} others")
            lost += len(found ^ expected)
    return bool(lost)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1].rstrip("/")))
