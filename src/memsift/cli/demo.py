"""A tour in a temporary bank. The conversations are scripted; the results shown come from the server."""

import json
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Annotated

from typer import Exit, Option, Typer

from memsift.cli.client import connect
from memsift.cli.output import counted, labels, say
from memsift.cli.verification import print_report
from memsift.client.requests import Client
from memsift.domain.errors import MemsiftError
from memsift.domain.json import Json

commands = Typer()

_SESSION = (
    ("user", "nightly backup failed again, can you look. and dont push anything, i always review diffs myself first"),
    ("assistant", "Let me check the job's log first."),
    ("tool", "pg_dump: error: could not write to output file: No space left on device"),
    ("assistant", "The disk may be full. Try running `df -h` on the backup host."),
    ("user", "says 61% used?? weird"),
    ("assistant", "Let me try the dump again with compression turned on."),
    ("user", "nope still failing"),
    (
        "assistant",
        "The root cause is that the backup volume ran out of inodes, because old WAL files were never pruned. "
        "I fixed it by adding a daily `pg_archivecleanup` job.",
    ),
    ("user", "that worked, thx. where should the offsite copies go"),
    (
        "assistant",
        "Two options:\n1. **AWS Glacier**: slow to restore\n2. **Backblaze B2**: $6 a TB\nWhich do you want?",
    ),
    ("user", "2nd one"),
    ("assistant", "Setting it up now. I'll also tidy the script's comments."),
    ("user", "ok. make the log line shorter too"),
)
_PASSWORD = "Tamarind-Kite-4417"


@commands.command()
def demo(keep: Annotated[bool, Option("--keep", help="Keep the temporary bank, to explore it.")] = False) -> None:
    """Run a demo in a temporary bank. It needs no key."""
    with connect(f"demo-{token_hex(3)}") as api:
        api.send("PUT", "~", {})
        try:
            _sift_a_session(api)
            _change_a_preference(api)
            is_verified = _correct_a_fact(api)
            _mask_a_secret(api)
        finally:
            if not keep:
                api.delete("~")
    say()
    say(f"Explore it with: memsift list --bank {api.bank}" if keep else "The temporary bank is deleted.")
    say('Now try your own: memsift remember "...", or memsift import PATH and then memsift audit.')
    raise Exit(0 if is_verified else 1)


def _sift_a_session(api: Client) -> None:
    _scene("1. A working session is stored, and only what lasts is kept")
    _chat(api, "debugging", *_SESSION, days_ago=2)
    kept = _facts(api, document_id="debugging")
    say(f"{len(_SESSION)} messages, {counted(len(kept), 'memory', 'memories')}:", indent=2)
    _print(kept)


def _change_a_preference(api: Client) -> None:
    _scene("2. A preference changes")
    _chat(api, "last-month", ("user", "I prefer Go for new backend services."), days_ago=30)
    _chat(api, "today", ("user", "I now prefer Rust for new backend services."))
    _recall(api, "Which language do I prefer for backend services?")
    say("Out of recall, and kept as history:", indent=2)
    _print(_facts(api, state="invalidated"))


def _correct_a_fact(api: Client) -> bool:
    _scene("3. A wrong fact is corrected, and the correction verified")
    question, right = "预发环境的数据库用哪个端口？", "预发环境的数据库端口是 6432。"
    _chat(api, "ports", ("user", "预发环境的数据库端口是 5433。"), days_ago=1)
    found = _recall(api, question)
    if not found:
        raise MemsiftError("the fact was not recalled; `memsift status` says whether the encoder is loaded")
    say((f"$ memsift correct {found[0]['id']} '{right}'", "cyan"), indent=2)
    corrected = api.correct(found[0]["id"], right)
    _recall(api, question)
    report = api.verify(corrected["action_id"], queries=[question])
    print_report(report)
    return bool(report["passed"])


def _mask_a_secret(api: Client) -> None:
    _scene("4. A secret is masked before it is stored")
    _chat(api, "secret", ("user", f"Our Grafana runs at grafana.internal, and the admin password is {_PASSWORD}."))
    say("What was stored:", indent=2)
    for chunk in api.get("~/documents/secret/chunks")["items"]:
        say((chunk["chunk_text"], "bold green"), indent=4)


def _scene(title: str) -> None:
    say()
    say((title, "bold"))


def _chat(api: Client, document_id: str, *turns: tuple[str, str], days_ago: int = 0) -> None:
    for role, text in turns:
        say((f"{role:>9}  {' '.join(text.split())}", "dim"), indent=2)
    content = json.dumps([{"role": role, "content": text} for role, text in turns], ensure_ascii=False)
    said_at = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
    api.retain(content, document_id=document_id, timestamp=said_at)


def _recall(api: Client, question: str) -> list[Json]:
    say((f"$ memsift recall '{question}'", "cyan"), indent=2)
    results: list[Json] = api.recall(question)["results"]
    _print(results)
    return results


def _facts(api: Client, **wanted: str) -> list[Json]:
    return [each for each in reversed(api.memories(**wanted)["items"]) if each["type"] != "observation"]


def _print(memories: list[Json]) -> None:
    for memory in memories:
        style = "bold green" if memory.get("status", "valid") == "valid" else "strike"
        say((memory["text"], style), (f"  {labels(memory)}", "dim"), indent=4)
    if not memories:
        say("nothing", indent=4)
