"""Write docs/cli.md and docs/settings.md from the code: python -m scripts.reference"""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

from memsift.cli.main import app
from memsift.cli.serving import is_flag
from memsift.domain.config import BankConfig
from memsift.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"
WIDTH = 110
NOTICE = "<!-- Made by `python -m scripts.reference`. Change the code, not this page. -->"
# These differ from one machine to the next, so they are given as they are on Linux.
FOLDERS = {"home": "~/.local/share/memsift", "model_cache": "~/.cache/memsift/models"}

COMMANDS = """\
# Commands

Each exits with 0 for success, 1 for a failed check or request, and 2 for misuse. [Running it](running.md) says how
a command finds its server.
"""

SETTINGS = """\
# Settings

## The server and the command line

A flag of `memsift serve` wins over the environment, which wins over `memsift.toml` in the home folder, or the file
that `MEMSIFT_CONFIG` names. The setting `model_mirror` is `--model-mirror` as a flag and `MEMSIFT_MODEL_MIRROR` as a
variable. Those marked † are not flags of `serve`. In a flag or a variable, a list is written with commas. The default
folders are those of Linux.

{server}

## A bank

Change these with `memsift config KEY=VALUE`, or `PATCH /v1/default/banks/{{bank_id}}/config`. They are memsift's own;
[Compatibility](compatibility.md) says what each of Hindsight's does here.

{bank}
"""


def pages():
    server = {f"`{name}`{'' if is_flag(name) else ' †'}": field for name, field in Settings.model_fields.items()}
    defaults = {f"`{name}`": folder for name, folder in FOLDERS.items()}
    bank = {f"`{name}`": field for name, field in BankConfig.model_fields.items() if field.description}
    settings = SETTINGS.format(server=_table(server, defaults), bank=_table(bank, {"`timezone`": "the machine's"}))
    commands = "\n".join([COMMANDS, *_help(get_command(app), "memsift")])
    return {DOCS / "cli.md": f"{NOTICE}\n{commands}", DOCS / "settings.md": f"{NOTICE}\n{settings}"}


def _help(command, name, parent=None):
    context = command.context_class(command, parent, name, terminal_width=WIDTH, max_content_width=WIDTH)
    yield f"## {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"
    for each, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from _help(inner, each, context)


def _table(fields, defaults):
    rows = [
        f"| {name} | {_code(defaults.get(name, field.default))} | {field.description}{_choices(field)} |"
        for name, field in fields.items()
    ]
    return "\n".join(["| Setting | Default | Meaning |", "| --- | --- | --- |", *rows])


def _code(value):
    if value in (None, [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}`"


def _choices(field):
    is_choice = get_origin(field.annotation) is Literal
    return f" One of {', '.join(map(_code, get_args(field.annotation)))}." if is_choice else ""


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
