"""The `doctor` and `hermes doctor` commands."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer

from memsift.agents.doctor.records import MemoryFile
from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.doctor_report import print_findings, print_profile
from memsift.cli.llm import SecondOpinion
from memsift.cli.options import AsJson, Bank, HermesHome, Profile
from memsift.cli.output import say
from memsift.client.requests import Client
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.time import system_clock
from memsift.settings import Settings

commands, hermes_commands = Typer(), Typer()

Fix = Annotated[bool, Option("--fix", help="Ask about each finding, and make the changes that you accept.")]
Quiet = Annotated[bool, Option("--quiet", help="Print nothing when all is well.")]
Paths = Annotated[
    list[Path] | None,
    Argument(metavar="[PATH]...", help="A file, an agent's home or a repository; by default every home, and here."),
]


@commands.command()
def doctor(
    paths: Paths = None,
    fix: Fix = False,
    quiet: Quiet = False,
    second_opinion: SecondOpinion = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Check your agents' memory files, such as CLAUDE.md and AGENTS.md. It exits with 1 when one needs attention."""
    # Imported here, so that `--help` loads none of it.
    from memsift.agents.doctor.discovery import find_files
    from memsift.agents.hermes.doctor.format import profiles

    def read() -> list[MemoryFile]:
        files = find_files(paths or [], Settings.load().home)
        dated = [file for home, own in profiles(files).items() for file in _dated(home, own, None)]
        return [*(file for file in files if file.format != "hermes"), *dated]

    _run(read, print_findings, None, bank, fix=fix, quiet=quiet, second_opinion=second_opinion, as_json=as_json)


@hermes_commands.command("doctor")
def hermes_doctor(
    hermes_home: HermesHome = None,
    profile: Profile = None,
    fix: Fix = False,
    quiet: Quiet = False,
    second_opinion: SecondOpinion = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Check each entry of MEMORY.md and USER.md. It exits with 1 when something needs attention."""
    from memsift.agents.hermes.doctor.files import read_files
    from memsift.agents.hermes.home import find_home

    home = find_home(hermes_home, profile)
    _use_the_plugins_server(home)

    def read() -> list[MemoryFile]:
        return _dated(home, read_files(home), Settings.load().home)

    show = partial(print_profile, home)
    _run(read, show, home, bank, fix=fix, quiet=quiet, second_opinion=second_opinion, as_json=as_json)


def _run(
    read: Callable[[], list[MemoryFile]],
    show: Callable[[Json, bool], None],
    hermes_home: Path | None,
    bank: str | None,
    *,
    fix: bool,
    quiet: bool,
    second_opinion: bool,
    as_json: bool,
) -> None:
    from memsift.cli.doctor_fix import offer_fixes

    if fix and as_json:
        raise BadParameter("--fix asks questions, so it cannot be used with --json")
    files = read()
    with connect(bank) as api:
        report = _examine(api, files, second_opinion=second_opinion)
        if report["needs_attention"] or not quiet:
            output.show(report, as_json, lambda _: show(report, fix))
        if fix and offer_fixes(api, files, report, hermes_home):
            report = _examine(api, read(), second_opinion=second_opinion)
            say("Something still needs attention." if report["needs_attention"] else "All is well now.")
    if report["needs_attention"]:
        raise Exit(1)


def _use_the_plugins_server(home: Path) -> None:
    """Use the server and bank that this Hermes profile is configured with."""
    from memsift.agents.common import settings

    try:
        if settings.settings_file(home).exists():
            os.environ.update(settings.Settings.load(home).environment())
    except settings.SettingsError as error:
        raise InvalidError(str(error)) from None


def _dated(home: Path, files: list[MemoryFile], notes: Path | None) -> list[MemoryFile]:
    from memsift.agents.hermes.doctor.dating import dated

    files, problems = dated(home, files, notes, system_clock())
    output.warn(f"{problem}; entries may lack their dates" for problem in problems)
    return files


def _examine(api: Client, files: list[MemoryFile], *, second_opinion: bool) -> Json:
    sent = {file.name: asdict(file) for file in files}
    for file in sent.values():
        file["pasts"] = file.pop("histories")
        del file["name"]
    with output.if_slow("Reading the files. The first run also downloads the models."):
        body = json.loads(json.dumps(sent, default=datetime.isoformat))
        report: Json = api.post("~/doctor", files=body, second_opinion=second_opinion)
    return report
