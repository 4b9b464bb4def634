"""Correcting one memory, or all that a filter selects."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, DryRun, MemoryId, Owner, Queries, Reason, Tags, Verify, Yes, project_named
from memsift.cli.output import counted, say, show
from memsift.cli.verification import conclude
from memsift.client.requests import memory_path, only
from memsift.domain.json import Json

commands = Typer()

MOST_NEIGHBOURS = 20
SHOWN = 20


class Verb(StrEnum):
    invalidate = "invalidate"
    restore = "restore"
    pin = "pin"
    unpin = "unpin"


@commands.command()
def correct(
    memory_id: MemoryId,
    text: Annotated[str, Argument(help="The current fact.")],
    mend: Annotated[
        bool | None, Option(help="Also correct the other memories that contain the old value. By default, ask.")
    ] = None,
    reason: Reason = None,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Replace a memory with the current fact. The old one stays as history."""
    with connect(bank) as api:
        is_asked = mend is None and output.can_ask()
        stale = api.correct(memory_id, text, preview=True)["stale"] if is_asked else []
        ticked = [each["id"] for each in stale if output.agrees(f"Update this too? {_mending(each)}", default=True)]
        reply = api.correct(memory_id, text, reason=reason, mend=ticked or mend)
        spared = [each["id"] for each in stale if each["id"] not in ticked][:MOST_NEIGHBOURS]
        conclude(api, reply, as_json, _print_correction, verify=verify, queries=query, neighbours=spared)


@commands.command()
def edit(
    memory_id: MemoryId,
    text: Annotated[str | None, Argument(help="The corrected text.")] = None,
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
    with connect(bank) as api:
        reply = api.update(memory_id, text=text, kind=kind, topic=topic, stage=stage, reason=reason)
        conclude(api, reply, as_json, output.memory, verify=verify, queries=query)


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
    with connect(bank) as api:
        conclude(api, api.invalidate(memory_id, reason), as_json, output.memory, verify=verify, queries=query)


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
    with connect(bank) as api:
        conclude(api, api.restore(memory_id, reason), as_json, output.memory, verify=verify, queries=query)


@commands.command()
def move(
    memory_id: MemoryId,
    project: Annotated[
        str | None, Option(metavar="NAME_OR_FOLDER", parser=project_named, help="Keep it to this project.")
    ] = None,
    everywhere: Annotated[bool, Option("--everywhere", help="Let it follow you to every project.")] = False,
    reason: Reason = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Move a memory into a project, or out of one."""
    if everywhere == bool(project):
        raise BadParameter("give either --everywhere, or --project with a name or a folder in a git repository")
    with connect(bank) as api:
        conclude(api, api.update(memory_id, project=project or "", reason=reason), as_json, output.memory, verify=False)


@commands.command()
def pin(memory_id: MemoryId, reason: Reason = None, bank: Bank = None, as_json: AsJson = False) -> None:
    """Keep a memory from ever expiring."""
    with connect(bank) as api:
        conclude(api, api.update(memory_id, pinned=True, reason=reason), as_json, output.memory, verify=False)


@commands.command()
def unpin(memory_id: MemoryId, reason: Reason = None, bank: Bank = None, as_json: AsJson = False) -> None:
    """Let a memory expire again."""
    with connect(bank) as api:
        conclude(api, api.update(memory_id, pinned=False, reason=reason), as_json, output.memory, verify=False)


@commands.command()
def promote(
    chunk_id: Annotated[str, Argument(help="The passage's id, as `search` shows it.")],
    text: Annotated[str | None, Option(help="The part of the passage to keep; by default all.")] = None,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Create a memory from a passage that the extractor left out."""
    with connect(bank) as api:
        reply = api.post("~/memories/promote", chunk_id=chunk_id, text=text)
        conclude(api, reply, as_json, output.memory, verify=verify, queries=query)


@commands.command()
def clear_observation(memory_id: MemoryId, bank: Bank = None, as_json: AsJson = False) -> None:
    """Delete an observation, or those built on a fact. The facts stay."""
    with connect(bank) as api:
        reply = api.delete(f"{memory_path(memory_id)}/observations")
    show(reply, as_json, lambda _: say(f"Cleared {counted(reply['deleted_count'], 'observation')}."))


@commands.command()
def bulk(
    action: Verb,
    words: Annotated[str | None, Option(help="Only facts that contain these words.")] = None,
    tag: Tags = None,
    owner: Owner = None,
    document: Annotated[str | None, Option(help="Only facts from this document.")] = None,
    since: Annotated[str | None, Option(help="Only facts said at or after this time.")] = None,
    until: Annotated[str | None, Option(help="Only facts said before this time.")] = None,
    state: Annotated[str | None, Option(help="As in `list`; by default valid, or invalidated for restore.")] = None,
    reason: Reason = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Act on every fact that a filter selects, as one batch that `undo` reverses."""
    filters = {"q": words, "document_id": document, **only(tag, owner)}
    filters |= {
        "start_date": since and output.local_time(since),
        "end_date": until and output.local_time(until),
        "time_field": "mentioned_at" if since or until else None,
    }
    filters["state"] = state or ("invalidated" if action is Verb.restore else "valid")
    with connect(bank) as api:
        plan = api.send("POST", "~/memories/bulk", {"action": action}, **filters)
        many = counted(plan["count"], "memory", "memories")
        if not as_json:
            output.memories(plan["memories"][:SHOWN], "The filter selects nothing.")
        if dry_run or not plan["count"]:
            show(plan, as_json, lambda _: say(f"{many} selected."))
            return
        output.confirm(f"{action.capitalize()} {many}?", yes=yes)
        done = api.send(
            "POST", "~/memories/bulk", {"action": action, "reason": reason, "confirm": plan["confirm"]}, **filters
        )
        conclude(api, done, as_json, lambda _: say(f"Done for {many}; `memsift undo` reverses it."), verify=verify)


def _mending(stale: Json) -> str:
    return f"{stale['text']} → {stale['mended_text'] or '(retired)'}"


def _print_correction(reply: Json) -> None:
    output.memory(reply)
    for each in reply["mended"]:
        say(("Mended: ", "bold"), _mending(each))
    for each in reply["stale"]:
        say(("Left with the old value: ", "bold"), f"{each['text']}  ({each['id']})")
    if reply["stale"]:
        say("To update them, correct each one, or run `memsift undo` and repeat this command with --mend.")
