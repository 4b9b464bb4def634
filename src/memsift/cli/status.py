"""The `status` command."""

import shlex

from typer import Typer

from memsift.cli import llm, output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank
from memsift.cli.output import Json, counted, say, show
from memsift.domain.errors import NotFoundError

commands = Typer()


@commands.command()
def status(bank: Bank = None, as_json: AsJson = False) -> None:
    """Show the server, the encoder, the banks, and anything that needs attention."""
    with connect(bank) as api:
        reply = api.get("/v1/default/status") | {"server": api.url, "banks": api.get("/v1/default/banks")["banks"]}
        try:
            reply["bank"] = api.get("~/stats")
        except NotFoundError:
            if bank:
                raise
            reply["bank"] = None
    show(reply, as_json, _print_status)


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
