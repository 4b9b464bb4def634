"""A bank as a whole: its status, its settings, its unfinished work and its copies."""

import json
import shlex
from typing import Annotated, Any

from typer import Argument, BadParameter, Typer

from memsift.cli import llm, output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank
from memsift.cli.output import counted, say, show
from memsift.client.requests import BANKS, Client
from memsift.domain.errors import NotFoundError
from memsift.domain.json import Json

commands = Typer()


@commands.command()
def status(bank: Bank = None, as_json: AsJson = False) -> None:
    """Show the server, the encoder, the banks, and anything that needs attention."""
    with connect(bank) as api:
        reply = api.status() | {"server": api.url, "banks": api.get(BANKS)["banks"]}
        try:
            reply["bank"] = api.get("~/stats")
        except NotFoundError:
            if bank:
                raise
            reply["bank"] = None
    show(reply, as_json, _print_status)


@commands.command()
def clone(target: Annotated[str, Argument(help="The new bank.")], bank: Bank = None, as_json: AsJson = False) -> None:
    """Copy a bank with the same memory ids, to rehearse an action on the copy."""
    with connect(bank) as api:
        reply = api.send("POST", "~/clone", target_bank_id=target)
    show(reply, as_json, lambda _: say(f"Cloned '{api.bank}'. Add --bank {target} to work on the copy."))


@commands.command()
def config(
    changes: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="A value is JSON or plain text; null resets.")
    ] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Show or change a bank's settings."""
    updates = dict(map(_setting, changes or []))
    with connect(bank) as api:
        reply = api.patch("~/config", updates=updates) if updates else api.get("~/config")
    show(reply, as_json, _print_config)
    output.warn(reply["warnings"])


@commands.command()
def retry(bank: Bank = None, as_json: AsJson = False) -> None:
    """Retry failed operations, and wait for all unfinished operations."""
    with connect(bank) as api:
        failed, *unfinished = (_operations(api, status) for status in ("failed", "pending", "processing"))
        for operation in failed:
            api.post(f"~/operations/{operation}/retry")
        finished = list(dict.fromkeys(operation for each in (failed, *unfinished) for operation in each))
        for operation in finished:
            api.finish(operation)
    show({"completed": finished}, as_json, lambda _: say(f"{counted(len(finished), 'operation')} completed."))


def _print_status(reply: Json) -> None:
    encoder, backup, stats = reply["encoder"], reply["last_backup"], reply["bank"]
    rows = {
        "memsift": reply["version"],
        "Server": reply["server"] or "none is running; this command opened the store itself",
        "Home": reply["home"],
        "Encoder": encoder["name"] or encoder["problem"] or (encoder["status"] if reply["server"] else "not in use"),
        "Backup": output.when(backup["taken_at"]) if backup else "none yet",
        "Banks": ", ".join(f"{bank['bank_id']} ({bank['fact_count']})" for bank in reply["banks"]) or "none yet",
    }
    warnings = (
        [f"{reply['vectors_pending']} memories and passages are waiting for their vectors"]
        if reply["vectors_pending"]
        else []
    )
    warnings += reply.get("warnings", [])
    if reply["llm"]:
        rows |= llm.status_rows(reply["llm"])
        warnings += llm.status_warnings(reply["llm"])
    if reply.get("loss"):
        rows["Store"] = "new, though there are backups of an earlier one: see the warning above"
    if stats:
        rows["Bank"] = f"{stats['bank_id']}: {counted(stats['total_documents'], 'document')}"
        for name in ("state", "stage", "topic"):
            rows[f"  by {name}"] = ", ".join(f"{count} {value}" for value, count in stats[f"nodes_by_{name}"].items())
        attention = ("pending_operations", "failed_operations", "open_review_items", "failing_checks")
        warnings += [
            *(f"{name.replace('_', ' ')}: {stats[name]}" for name in attention if stats[name]),
            *stats["warnings"],
        ]
    warnings += [
        f"an earlier release made memories in '{name}'; it is worth running `memsift clean --bank {shlex.quote(name)}`"
        for name in reply["banks_to_clean"]
    ]
    for name, value in rows.items():
        say((f"{name:<12}", "bold"), value)
    output.warn(warnings)


def _setting(change: str) -> tuple[str, Any]:
    key, equals, value = change.partition("=")
    if not equals:
        raise BadParameter(f"expected KEY=VALUE, not '{change}'")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def _print_config(reply: Json) -> None:
    for key, value in reply["overrides"].items():
        say((key, "bold"), f" = {json.dumps(value, ensure_ascii=False)}")
    say(("Every other setting has its default; --json lists them all.", "dim"))


def _operations(api: Client, status: str) -> list[str]:
    found: list[str] = []
    while page := api.get("~/operations", status=status, limit=100, offset=len(found))["operations"]:
        found += [operation["id"] for operation in page]
    return found
