"""Backups of the whole store, and its move to PostgreSQL."""

from pathlib import Path

from typer import Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.listing import group
from memsift.cli.options import AsJson, Limit, Yes
from memsift.cli.output import counted, say, show
from memsift.client.requests import segment
from memsift.domain.json import Json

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
        deleted = api.delete(f"{_BACKUPS}/{segment(_located(path))}")
    show(deleted, as_json, lambda _: say(f"Deleted {deleted['path']}"))


@commands.command("move-to-postgres")
def move_to_postgres(as_json: AsJson = False) -> None:
    """Move the SQLite store into the empty database at MEMSIFT_DATABASE_URL, and check every row."""
    from memsift.curate.move_to_postgres import move  # Only now: the other commands need none of it.
    from memsift.settings import Settings

    moved = move(Settings.load())
    counts = {"banks": moved.totals.banks, "memories": moved.totals.memories}
    show({"target": moved.target, **counts, "sqlite_store_kept_at": str(moved.original.path)}, as_json, _print_moved)


def _located(backup: Path) -> str:
    """If the path is not a local file, the server looks for it in its backup folder."""
    return str(backup.absolute() if backup.exists() else backup)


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


def _print_moved(reply: Json) -> None:
    what = f"{counted(reply['banks'], 'bank')} with {counted(reply['memories'], 'memory', 'memories')}"
    say(f"Moved {what} to {reply['target']}, and read every row back.")
    say(f"The SQLite store is now the backup {reply['sqlite_store_kept_at']}")
    say("Keep MEMSIFT_DATABASE_URL set from now on.")
