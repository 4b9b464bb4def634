"""The lists of commands in `--help`: under headings, each with the whole of its first sentence."""

import sys
from typing import Any

from typer import Typer
from typer.core import TyperGroup

SECTIONS = {
    "Getting started": "doctor serve demo status claude-code codex openclaw hermes mcp",
    "Every day": "remember recall search list ask document config",
    "Correcting": "why correct edit invalidate restore promote move pin unpin clear-observation bulk erase undo log",
    "Checking and cleaning": "verify check audit clean review learned retry",
    "Moving data": "import export clone backup move-to-postgres",
    "Running a server": "key llm worker vacuum start-afresh",
}


class Listing(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        summaries = {name: each.get_short_help_str(sys.maxsize) for name, each in self.commands.items()}
        for heading, names in ({"Commands": " ".join(summaries)} if ctx.parent else SECTIONS).items():
            with formatter.section(heading):
                formatter.write_dl([(name, summaries[name]) for name in names.split()])


def group(summary: str) -> Typer:
    """A command that has commands of its own."""
    return Typer(cls=Listing, help=summary, no_args_is_help=True)
