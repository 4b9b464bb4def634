"""Backups, clones and a bank's settings."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.listing import group
from memsift.cli.options import AsJson, Bank, Limit, Yes
from memsift.cli.output import Json, counted, say, show
from memsift.wire import segment

commands = Typer()
backups = group("Manage backups of the whole store. Automatic backups are taken daily and before bulk changes.")
commands.add_typer(backups, name="backup")

_BACKUPS = "/v1/default/backups"


@backups.command()
def create(as_json: AsJson = False) -> None:
    """Take a backup now, and check it."""
    with connect(None) as api:
        show(api.post(_BACKUPS), as_json, lambda backup: say(backup["path"]))


@backups.command("list")
def list_backups(as_json: AsJson = False) -> None:
    """List the backups, newest first."""
    with connect(None) as api:
        show(api.get(_BACKUPS), as_json, _print_backups)


@backups.command()
def restore(path: Path, limit: Limit = 20, yes: Yes = False, as_json: AsJson = False) -> None:
    """Replace every bank with those of a backup. Lists the losses first. Later erasures are reapplied."""
    backup = {"path": _located(path)}
    with connect(None) as api:
        _print_losses(api.send("POST", f"{_BACKUPS}/preview-restore", backup, limit=limit), aside=as_json)
        output.confirm("Replace every bank with this backup? Changes made after it will be lost.", yes=yes)
        show(api.post(f"{_BACKUPS}/restore", **backup), as_json, _print_restored)


@backups.command()
def delete(path: Path, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete one backup permanently."""
    output.confirm(f"Delete the backup {path.name} permanently?", yes=yes)
    with connect(None) as api:
        deleted = api.send("DELETE", f"{_BACKUPS}/{segment(_located(path))}")
    show(deleted, as_json, lambda _: say(f"Deleted {deleted['path']}"))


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
        reply = api.send("PATCH", "~/config", {"updates": updates}) if updates else api.get("~/config")
    show(reply, as_json, _print_config)
    output.warn(reply["warnings"])


def _located(backup: Path) -> str:
    """If the path is not a local file, the server looks for it in its backup folder."""
    return str(backup.absolute() if backup.exists() else backup)


def _setting(change: str) -> tuple[str, Any]:
    key, equals, value = change.partition("=")
    if not equals:
        raise BadParameter(f"expected KEY=VALUE, not '{change}'")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def _print_backups(reply: Json) -> None:
    for backup in reply["items"]:
        say((f"{output.when(backup['taken_at'])}  {backup['bytes'] / 1e6:7.1f} MB  ", "dim"), backup["path"])
    if not reply["items"]:
        say(f"There are no backups in {reply['folder']}.")


def _print_losses(lost: Json, *, aside: bool) -> None:
    if lost["banks"]:
        say(("Banks that will be lost: ", "bold"), ", ".join(lost["banks"]), aside=aside)
    count = counted(lost["total"], "memory", "memories") if lost["total"] else "No memory"
    say((f"{count} will be lost or changed back.", "bold"), aside=aside)
    for memory in lost["memories"]:
        fate = "changed back" if memory["in_backup"] else "lost"
        say((f"[{fate}] ", "red"), memory["text"], (f"  {memory['bank_id']}", "dim"), indent=2, aside=aside)
    if lost["total"] > lost["limit"]:
        say((f"{lost['limit']} of {lost['total']} shown; --limit shows more.", "dim"), aside=aside)


def _print_restored(reply: Json) -> None:
    say(f"Restored, and applied {counted(reply['erasures_applied'], 'later erasure')} again.")
    say(reply["warning"])
    say(f"The replaced store is kept at {reply['replaced_store_kept_at']}")


def _print_config(reply: Json) -> None:
    for key, value in reply["overrides"].items():
        say((key, "bold"), f" = {json.dumps(value, ensure_ascii=False)}")
    say(("Every other setting has its default; --json lists them all.", "dim"))
