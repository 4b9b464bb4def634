"""The `memsift` program. It exits with 0 for success, 1 for a failed check or request, and 2 for misuse."""

import atexit
import gc
import io
import sys
from functools import cache
from importlib import import_module
from typing import Annotated

from typer import Exit, Option, Typer

from memsift import __version__
from memsift.cli.listing import Listing
from memsift.cli.output import say
from memsift.domain.errors import MemsiftError

_MODULES = (
    *("memories", "mcp", "corrections", "history", "erasure", "verification", "documents", "banks", "audit", "review"),
    *("importing", "exporting", "backups", "keys", "llm", "demo", "server", "agents", "doctor"),
)
"""Each has `commands`. Those that agents run at every turn come first, since loading stops at the one wanted."""


def program(command: str | None = None) -> Typer:
    """With every command or, given one, with no more than it takes to run that."""
    app = Typer(
        cls=Listing, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(memsift)
    for name in _MODULES:
        app.add_typer(commands := import_module(f"memsift.cli.{name}").commands)
        if command in _names(commands):
            return app
    app.add_typer(_hermes(), name="hermes")
    return app


@cache
def _hermes() -> Typer:
    from memsift.cli import doctor, hermes

    hermes.commands.add_typer(doctor.hermes_commands)
    return hermes.commands


def _names(commands: Typer) -> set[str]:
    functions = {each.name or each.callback.__name__ for each in commands.registered_commands if each.callback}
    return {name.replace("_", "-") for name in functions} | {str(each.name) for each in commands.registered_groups}


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"memsift {__version__}")
        raise Exit


def memsift(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Long-term memory for AI agents that stays clean."""


def main() -> None:
    # Imports make many objects and no garbage. Searching them, now and at exit, costs more than a recall does.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Whatever the locale, a pipe must carry Chinese.
    try:
        program(sys.argv[1] if sys.argv[1:] else None)(prog_name="memsift")
    except MemsiftError as error:
        say(("error: ", "bold red"), str(error), aside=True)
        sys.exit(1)
