"""Commands that correct a memory, and `undo`."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, MemoryId, Queries, Reason, Verify
from memsift.cli.output import Json, counted, say, show
from memsift.cli.verifying import conclude
from memsift.wire import segment

commands = Typer()

MOST_NEIGHBOURS = 20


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
        path, is_asked = f"{_path(memory_id)}/correct", mend is None and output.can_ask()
        stale = api.post(path, text=text, preview=True)["stale"] if is_asked else []
        ticked = [each["id"] for each in stale if output.agrees(f"Update this too? {_mending(each)}", default=True)]
        reply = api.post(path, text=text, reason=reason, mend=ticked or mend)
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
    """Reverse an action or a whole batch. An erasure or a deletion cannot be undone."""
    with connect(bank) as api:
        reply = api.post("~/undo", action_id=action_id)
    show(
        reply, as_json, lambda _: say(f"Undid '{reply['undone']}' on {counted(reply['count'], 'memory', 'memories')}.")
    )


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


def _patch(bank: str | None, memory_id: str, change: Json, as_json: bool, *, verify: bool, **expected: Any) -> None:
    with connect(bank) as api:
        conclude(api, api.send("PATCH", _path(memory_id), change), as_json, output.memory, verify=verify, **expected)


def _path(memory_id: str) -> str:
    return f"~/memories/{segment(memory_id)}"
