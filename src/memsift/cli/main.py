"""The `memsift` program. It exits with 0 for success, 1 for a failed check or request, and 2 for misuse."""

import io
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from memsift import __version__
from memsift.cli import (
    asking,
    correcting,
    demo,
    doctor,
    documents,
    erasing,
    everyday,
    explaining,
    hermes,
    inspecting,
    keys,
    llm,
    mcp,
    moving,
    reviewing,
    status,
    transferring,
    upkeep,
    verifying,
    working,
)
from memsift.cli.listing import Listing
from memsift.cli.output import say
from memsift.cli.serving import serve, start_afresh
from memsift.domain.errors import MemsiftError

app = Typer(
    cls=Listing, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(serve)
app.command()(start_afresh)
for module in (
    *(everyday, asking, status, demo, transferring, explaining, correcting, erasing, verifying),
    *(inspecting, reviewing, doctor, upkeep, mcp, keys, moving, working, llm),
):
    app.add_typer(module.commands)
app.add_typer(documents.commands, name="document")
hermes.commands.add_typer(doctor.hermes_commands)
app.add_typer(hermes.commands, name="hermes")


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"memsift {__version__}")
        raise Exit


@app.callback()
def memsift(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Long-term memory for AI agents that stays clean."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Whatever the locale, a pipe must carry Chinese.
    try:
        app(prog_name="memsift")
    except MemsiftError as error:
        say(("error: ", "bold red"), str(error), aside=True)
        sys.exit(1)
