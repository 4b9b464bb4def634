"""Moving a store to PostgreSQL."""

from typer import Typer

from memsift.cli.options import AsJson
from memsift.cli.output import Json, counted, say, show

commands = Typer()


@commands.command("move-to-postgres")
def move_to_postgres(as_json: AsJson = False) -> None:
    """Move the SQLite store into the empty database at MEMSIFT_DATABASE_URL, and check every row."""
    from memsift.curate.move_to_postgres import move  # Only now: the other commands need none of it.
    from memsift.settings import Settings

    moved = move(Settings.load())
    counts = {"banks": moved.totals.banks, "memories": moved.totals.memories}
    show({"target": moved.target, **counts, "sqlite_store_kept_at": str(moved.original.path)}, as_json, _print_moved)


def _print_moved(reply: Json) -> None:
    what = f"{counted(reply['banks'], 'bank')} with {counted(reply['memories'], 'memory', 'memories')}"
    say(f"Moved {what} to {reply['target']}, and read every row back.")
    say(f"The SQLite store is now the backup {reply['sqlite_store_kept_at']}")
    say("Keep MEMSIFT_DATABASE_URL set from now on.")
