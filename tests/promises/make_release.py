"""Record what this release stores: python -m tests.promises.make_release

It fills every table through the API, and keeps the store, a backup, an export, and what the API said of them.
"""

import json
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi.testclient import TestClient

from memsift import __version__
from memsift.curate import keys
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings
from memsift.store.tables import schema
from tests.curate.support import correct, debugging, idle_worker, invalidate
from tests.llm.provider import Provider
from tests.support import Bank, Clock

RELEASES = Path(__file__).with_name("releases")
BEGAN = datetime(2026, 6, 17, 12, tzinfo=UTC)
QUESTIONS = ("How warm is the greenhouse?", "工具房的钥匙在哪里？", "Why did the SSH tunnel fail?", "Who keeps bees?")
WRONG, ERASED = "The seed supplier is Marlow & Finch.", "The gate's code word is zanzibar."
QUEUED = "The compost is turned on Saturdays."


def fill(bank, llm):
    bank.configure(timezone="Asia/Taipei", recall_min_relevance=0.3)
    hook = bank.post("/webhooks", 201, url=llm.url, secret="for-tests", event_types=["review.created"])
    bank.say("The greenhouse thermostat is set to 18 degrees.", 9, document_id="spring", tags=["greenhouse"])
    bank.say(WRONG, 8, document_id="suppliers")
    bank.say("工具房的钥匙在蓝色花盆下面。", 7, document_id="shed", metadata={"source": "冰箱上的便条 🌱"})
    bank.say(f"{ERASED} The gate is painted green.", 6, document_id="gate")
    bank.say("The delivery van is a Renault Kangoo.", 5, tags=["north"])
    bank.say("The delivery van is a Ford Transit.", 4, tags=["south"])
    bank.say("I keep bees on the roof.", 3, document_id="bees", metadata={"user_id": "beekeeper"})
    bank.say("The irrigation panel's password is hunter2-Xk9!", 2, document_id="panel")
    debugging(bank)
    correct(bank, bank.fact("thermostat"), "The greenhouse thermostat is set to 21 degrees.", reason="it was too cold")
    invalidate(bank, bank.fact("supplier"), reason="they closed")
    bank.patch(f"/memories/{bank.fact('bees')['id']}", text="I keep two hives of bees on the roof.", pinned=True)
    bank.post("/checks", 201, query=QUESTIONS[0], text="21 degrees", expect="always")
    bank.post("/directives", name="Units", content="Give temperatures in Celsius.")
    bank.post("/audit")
    bank.patch(f"/webhooks/{hook['id']}", enabled=False)  # Its receiver will be gone.


def model(bank, llm):
    bank.post("/mental-models", id="climate", name="Climate", source_query=QUESTIONS[0])
    for answer in ("It is 21 degrees.", "The greenhouse is kept at 21 degrees."):
        bank.settle()
        llm.script["reflect"] = {"answer": answer, "records": [1]}
        bank.post("/mental-models/climate/refresh")
    bank.settle()


def replies(bank):
    """By path. Those under `carried` are also true of an export."""
    lists = ["/config", "/memories/list?state=all", "/documents", "/tags", "/entities", "/review", "/checks"]
    lists += ["/directives", "/mental-models/climate", "/mental-models/climate/history"]
    views = [f"/memories/{each['id']}/{view}" for each in bank.memories(state="all") for view in ("why", "history")]
    views += [f"/documents/{each['id']}{view}" for each in bank.get("/documents")["items"] for view in ("", "/chunks")]
    views += [f"/audit-logs/{each['id']}" for each in bank.get("/audit-logs")["items"]]
    local = ["", "/webhooks", "/llm-requests"]
    local += [f"/operations/{each['id']}" for each in bank.get("/operations")["operations"]]
    return {"carried": {path: bank.get(path) for path in lists + views}, "local": {p: bank.get(p) for p in local}}


def record(services, http, llm, folder):
    bank = Bank(http, services.clock, "garden").create()
    http.get("/v1/default/status").raise_for_status()  # This gives the store its identity.
    fill(bank, llm)
    backup = Path(http.post("/v1/default/backups").json()["path"])
    bank.post("/erase", text="zanzibar")
    model(bank, llm)
    said = {"recalls": {question: bank.recall(question)[0] for question in QUESTIONS}}
    while services.recalled:
        time.sleep(0.5)
    export = http.get(bank.post("/transfer/export", 202)["download_url"]).content
    said |= replies(bank)
    with idle_worker(services):
        Bank(http, services.clock, "yard").post("/memories", items=[{"content": QUEUED}], **{"async": True})
        said["key"] = keys.create(services, "reader", "read", ["garden"])[1]
        keys.sign_in(services, said["key"])
        services.worker.stop(5)
    folder.mkdir()
    (folder / "export.zip").write_bytes(export)
    (folder / "replies.json").write_text(json.dumps(said, ensure_ascii=False, indent=1) + "\n", "utf-8")
    with services.store.database.read() as connection:
        empty = [name for name, table in schema.tables.items() if not connection.execute(table.select()).first()]
    return backup, empty


def main():
    if (folder := RELEASES / __version__).exists():
        sys.exit(f"{__version__} is recorded already, and a record is never changed")
    llm = Provider()
    llm.start()
    with tempfile.TemporaryDirectory() as scratch, patch.dict("os.environ", {"MEMSIFT_HOME": f"{scratch}/home"}):
        settings = Settings.load(
            backup_dir=Path(scratch, "backups"),
            backups_kept=0,
            database_url=None,
            llm_url=llm.url,
            llm_model="scripted",
            webhook_allowed_hosts=["127.0.0.1"],
        )
        services = Services(settings, Clock(BEGAN), wait_for_models=True)
        try:
            with TestClient(create_app(services)) as http:
                backup, empty = record(services, http, llm, folder)
        finally:
            llm.stop()
        with ZipFile(folder / "store.zip", "w", ZIP_DEFLATED) as kept:
            for path in (services.store.path, backup, services.backups.ledger):
                kept.write(path, path.relative_to(scratch))
    if empty:
        sys.exit(f"Nothing was stored in {', '.join(empty)}: add to `fill`, delete {folder}, and run this again")


if __name__ == "__main__":
    main()
