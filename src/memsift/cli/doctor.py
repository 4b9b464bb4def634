"""The `hermes doctor` command."""

import json
import os
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Exit, Option, Typer

from memsift.agents.hermes.doctor.records import MemoryFile
from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.doctor_report import print_report
from memsift.cli.llm import SecondOpinion
from memsift.cli.options import AsJson, Bank, HermesHome, Profile
from memsift.cli.output import Json, say
from memsift.client.requests import Client
from memsift.domain.errors import InvalidError
from memsift.domain.time import system_clock
from memsift.settings import Settings

commands = Typer()


@commands.command()
def doctor(
    hermes_home: HermesHome = None,
    profile: Profile = None,
    fix: Annotated[bool, Option("--fix", help="Ask about each finding, and make the changes that you accept.")] = False,
    quiet: Annotated[bool, Option("--quiet", help="Print nothing when all is well.")] = False,
    second_opinion: SecondOpinion = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Check each entry of MEMORY.md and USER.md. It exits with 1 when something needs attention."""
    # Imported here, so that `--help` loads none of it.
    from memsift.agents.hermes.doctor.files import read_files
    from memsift.agents.hermes.home import find_home
    from memsift.cli.doctor_fix import offer_fixes

    if fix and as_json:
        raise BadParameter("--fix asks questions, so it cannot be used with --json")
    home = find_home(hermes_home, profile)
    files = read_files(home)
    _use_the_plugins_server(home)
    with connect(bank) as api:
        report = _examine(api, home, files, second_opinion=second_opinion)
        if report["needs_attention"] or not quiet:
            output.show(report, as_json, lambda _: print_report(home, report, fixing=fix))
        if fix and offer_fixes(api, home, files, report):
            report = _examine(api, home, read_files(home), second_opinion=second_opinion)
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


def _examine(api: Client, home: Path, files: list[MemoryFile], *, second_opinion: bool) -> Json:
    from memsift.agents.hermes.doctor.dating import dated

    files, problems = dated(home, files, Settings.load().home, system_clock())
    output.warn(f"{problem}; entries may lack their dates" for problem in problems)
    sent = {file.name: asdict(file) for file in files}
    report: Json = api.post(
        "~/hermes/doctor", files=json.loads(json.dumps(sent, default=datetime.isoformat)), second_opinion=second_opinion
    )
    return report
