"""Finding out why a memory is there, and putting it right."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option, Typer

from memsift.cli import output
from memsift.cli.client import Client, connect, segment
from memsift.cli.options import AsJson, Bank, MemoryId, Queries, Reason, Verify
from memsift.cli.output import Json, counted, say, show
from memsift.cli.verifying import print_report

commands = Typer()

_TOLD = ("text", "state", "kind", "topic", "stage", "pinned")


@commands.command()
def why(memory_id: MemoryId, bank: Bank = None, as_json: AsJson = False) -> None:
    """Show where a memory came from, and all that has happened to it."""
    with connect(bank) as api:
        show(api.get(f"{_path(memory_id)}/why"), as_json, _print_account)


@commands.command()
def correct(
    memory_id: MemoryId,
    text: Annotated[str, Argument(help="What holds now.")],
    reason: Reason = None,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Supersede a memory with the fact that holds now. The old one stays as history."""
    with connect(bank) as api:
        reply = api.post(f"{_path(memory_id)}/correct", text=text, reason=reason)
        conclude(api, reply, as_json, output.memory, verify=verify, queries=query)


@commands.command()
def edit(
    memory_id: MemoryId,
    text: Annotated[str | None, Argument(help="What it should have said.")] = None,
    kind: Annotated[str | None, Option(help="fact, preference, decision, lesson or event.")] = None,
    topic: Annotated[str | None, Option(help="One of the bank's topics.")] = None,
    stage: Annotated[str | None, Option(help="decision, knowledge, process or reference.")] = None,
    reason: Reason = None,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Rewrite or relabel a memory that was extracted wrongly. It keeps its id."""
    if all(each is None for each in (text, kind, topic, stage)):
        raise BadParameter("give new text, --kind, --topic or --stage")
    change = {"text": text, "kind": kind, "topic": topic, "stage": stage, "reason": reason}
    _patch(bank, memory_id, change, as_json, verify=verify, queries=query)


@commands.command()
def invalidate(
    memory_id: MemoryId,
    reason: Reason = None,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Take a wrong memory out of recall, and keep it from coming back."""
    _patch(bank, memory_id, {"state": "invalidated", "reason": reason}, as_json, verify=verify, queries=query)


@commands.command()
def restore(
    memory_id: MemoryId,
    reason: Reason = None,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Put an invalidated, superseded or expired memory back in recall."""
    _patch(bank, memory_id, {"state": "valid", "reason": reason}, as_json, verify=verify, queries=query)


@commands.command()
def pin(memory_id: MemoryId, reason: Reason = None, bank: Bank = None, as_json: AsJson = False) -> None:
    """Keep a memory from ever expiring."""
    _patch(bank, memory_id, {"pinned": True, "reason": reason}, as_json, verify=False)


@commands.command()
def unpin(memory_id: MemoryId, reason: Reason = None, bank: Bank = None, as_json: AsJson = False) -> None:
    """Let a memory expire again."""
    _patch(bank, memory_id, {"pinned": False, "reason": reason}, as_json, verify=False)


@commands.command()
def promote(
    chunk_id: Annotated[str, Argument(help="The passage's id, as `search` shows it.")],
    text: Annotated[str | None, Option(help="The words of it to keep; by default all.")] = None,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Make a memory of a passage that the gate left out."""
    with connect(bank) as api:
        reply = api.post("~/memories/promote", chunk_id=chunk_id, text=text)
        conclude(api, reply, as_json, output.memory, verify=verify, queries=query)


@commands.command()
def clear_observation(memory_id: MemoryId, bank: Bank = None, as_json: AsJson = False) -> None:
    """Delete an observation, or those built on a fact. The facts stay."""
    with connect(bank) as api:
        reply = api.send("DELETE", f"{_path(memory_id)}/observations")
    show(reply, as_json, lambda _: say(f"Cleared {counted(reply['deleted_count'], 'observation')}."))


@commands.command()
def undo(
    action_id: Annotated[
        str | None, Argument(metavar="[ID]", help="An id from `log`; by default the last correction.")
    ] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Take back an action or a whole batch. An erasure or a deletion cannot be undone."""
    with connect(bank) as api:
        reply = api.post("~/undo", action_id=action_id)
    show(
        reply, as_json, lambda _: say(f"Undid '{reply['undone']}' on {counted(reply['count'], 'memory', 'memories')}.")
    )


@commands.command()
def log(
    limit: Annotated[int, Option("--limit", "-n", min=1, help="The most entries to show.")] = 20,
    actor: Annotated[str | None, Option(help="Only what this actor did.")] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Show the audit trail, newest first."""
    with connect(bank) as api:
        show(api.get("~/audit-logs", limit=limit, actor=actor), as_json, _print_log)


def conclude(api: Client, reply: Json, as_json: bool, print_reply: Any, *, verify: bool, **expected: Any) -> None:
    """Show what an action did and, by default, the proof that it worked."""
    report = api.post("~/verify", action_id=reply["action_id"], **expected) if verify else None
    show(reply | {"verification": report}, as_json, print_reply)
    if report and not as_json:
        say()
        print_report(report)
    if report and not report["passed"]:
        raise Exit(1)


def _patch(bank: str | None, memory_id: str, change: Json, as_json: bool, *, verify: bool, **expected: Any) -> None:
    with connect(bank) as api:
        conclude(api, api.send("PATCH", _path(memory_id), change), as_json, output.memory, verify=verify, **expected)


def _path(memory_id: str) -> str:
    return f"~/memories/{segment(memory_id)}"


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
        "The facts under it": account["facts"],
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
