"""Write docs/cli.md and docs/settings.md from the code: python -m scripts.reference"""

import json
from collections import Counter
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

from memsift.cli.listing import SECTIONS
from memsift.cli.main import program
from memsift.cli.server import is_flag
from memsift.domain.config import BankConfig
from memsift.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"
SHARED_BY = 3
"""An option that this many commands describe in the same words is described once."""
NOTICE = "<!-- Made by `python -m scripts.reference`. Change the code, not this page. -->"
# These differ from one machine to the next, so they are given as they are on Linux.
FOLDERS = {"home": "~/.local/share/memsift", "model_cache": "~/.cache/memsift/models"}

COMMANDS = """\
# Commands

Each exits with 0 for success, 1 for a failed check or request, and 2 for misuse. [Running it](running.md) says how
a command finds its server. Each takes `--help`, and `memsift --version` shows the version.

## Shared options

Below, `*` after a command stands for `--bank` and `--json`.

| Option | Meaning |
| --- | --- |
{shared}

{sections}"""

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
    return {DOCS / "cli.md": f"{NOTICE}\n{_commands()}", DOCS / "settings.md": f"{NOTICE}\n{settings}"}


def _commands():
    commands = get_command(program()).commands
    sections = {
        heading: dict(leaf for name in names.split() for leaf in _leaves(name, commands[name]))
        for heading, names in SECTIONS.items()
    }
    options = (each for section in sections.values() for command in section.values() for each in command.params)
    uses = Counter(_described(each) for each in options if each.param_type_name == "option")
    shared = sorted(option for option, count in uses.items() if count >= SHARED_BY)
    return COMMANDS.format(
        shared="\n".join(f"| `{spelling}` | {meaning} |" for spelling, meaning in shared),
        sections="\n".join(
            "\n".join([f"## {heading}\n", *(_entry(name, command, shared) for name, command in section.items())])
            for heading, section in sections.items()
        ),
    )


def _leaves(name, command):
    if not hasattr(command, "commands"):
        yield name, command
    for each, inner in getattr(command, "commands", {}).items():
        yield from _leaves(f"{name} {each}", inner)


def _entry(name, command, shared):
    if name == "serve":
        return f"**`serve`** {command.help} Its flags are the [settings](settings.md).\n"
    shown = [each for each in command.params if not each.hidden]
    usage = " ".join([name, *(_spelling(each) for each in shown if each.param_type_name == "argument")])
    also = [each.opts[0] for each in shown if _described(each) in shared]
    star = "\\*" if {"--bank", "--json"} <= set(also) else ""
    also = [f"`{flag}`" for flag in also if not (star and flag in ("--bank", "--json"))]
    takes = f" Takes {', '.join(also)}." if also else ""
    own = [
        f"- `{spelling}`: {meaning}\n"
        for spelling, meaning in map(_described, shown)
        if meaning and (spelling, meaning) not in shared
    ]
    return f"**`{usage}`**{star} {command.help}{takes}\n" + ("\n" if own else "") + "".join(own)


def _described(parameter):
    has_default = parameter.default not in (None, False) and parameter.default is not True
    notes = [
        parameter.help,
        has_default and f"By default {_code(parameter.default)}.",
        parameter.default is True and "On by default.",
        parameter.envvar and f"Also `{parameter.envvar}`.",
    ]
    return _spelling(parameter), " ".join(filter(None, notes))


def _spelling(parameter):
    choices = "|".join(getattr(each, "value", each) for each in parameter.type_descriptor.choices or ())
    if parameter.param_type_name == "argument":
        name = choices or parameter.metavar or parameter.name.upper()
        return name if parameter.required or name.startswith("[") else f"[{name}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {choices or parameter.metavar or parameter.name.upper()}"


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
