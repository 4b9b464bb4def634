"""What has been done to a memory or a bank, and taking it back."""

from typing import Annotated

from typer import Argument, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, Limit, MemoryId
from memsift.cli.output import counted, say, show
from memsift.domain.json import Json

commands = Typer()
_TOLD = ("text", "state", "kind", "topic", "stage", "pinned")


@commands.command()
def why(memory_id: MemoryId, bank: Bank = None, as_json: AsJson = False) -> None:
    """Show a memory's sources and history."""
    with connect(bank) as api:
        show(api.why(memory_id), as_json, _print_account)


@commands.command()
def log(
    limit: Limit = 20,
    actor: Annotated[str | None, Option(help="Only what this actor did.")] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Show the audit trail, newest first."""
    with connect(bank) as api:
        show(api.get("~/audit-logs", limit=limit, actor=actor), as_json, _print_log)


@commands.command()
def undo(
    action_id: Annotated[
        str | None, Argument(metavar="[ID]", help="An id from `log`; by default the last correction.")
    ] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Reverse an action or a whole batch. An erasure or a deletion cannot be undone."""
    with connect(bank) as api:
        reply = api.undo(action_id)
    show(
        reply, as_json, lambda _: say(f"Undid '{reply['undone']}' on {counted(reply['count'], 'memory', 'memories')}.")
    )


def _print_account(account: Json) -> None:
    output.memory(account["memory"])
    say((f"Recalled {counted(account['recall_count'], 'time')}.", "dim"), indent=2)
    say(("\nSources", "bold"))
    for source in account["sources"]:
        output.passage(source)
        say((f"document {source['document_id']}", "dim"), indent=4)
    if episode := account["episode"]:
        say(("\nEpisode: ", "bold"), episode["problem"])
        for passage in episode["tried"]:
            output.passage(passage, "dim")
    related = {
        "It replaced": account["replaced"],
        "It was replaced by": [account["replaced_by"]] if account["replaced_by"] else [],
        "Observations built on it": account["observations"],
        "Its supporting facts": account["facts"],
    }
    for title, memories in related.items():
        if memories:
            say((f"\n{title}", "bold"))
        for memory in memories:
            output.memory(memory, indent=2)
    say(("\nHistory", "bold"))
    for entry in account["history"]:
        say(
            (output.when(entry["changed_at"]), "cyan"),
            f" {entry['action']} by {entry['actor']}",
            f": {entry['reason']}" if entry["reason"] else "",
            indent=2,
        )
        for name in (name for name in _TOLD if name in entry["after"]):
            say((f"{name}: {entry['before'][name]} → {entry['after'][name]}", "dim"), indent=4)


def _print_log(reply: Json) -> None:
    for entry in reply["items"]:
        about = entry["metadata"]
        subject = about["memory_id"] or about["document_id"] or about["copy"] or ""
        undone = " (undone)" if about["undone_at"] else ""
        say((output.when(entry["started_at"]), "cyan"), f" {entry['action']} {subject} by {about['actor']}{undone}")
        say((entry["id"], "dim"), indent=2)
