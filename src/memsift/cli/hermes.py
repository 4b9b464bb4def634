"""`memsift hermes install` and `uninstall`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from memsift.cli import output
from memsift.cli.agents import prepare_bank, print_server, release_server
from memsift.cli.listing import group
from memsift.cli.options import AsJson, HermesHome, Profile, Yes
from memsift.cli.output import counted, say, show
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.time import system_clock

_COST = (
    "Hermes's model, {model}, can read conversations for memsift, to keep more of what matters. "
    "The conversations of every bank on this server would go to {host}, with secrets masked. Each costs its own length "
    "in tokens plus about 2,000, up to {cap:,} tokens a day; `memsift status` shows what is spent."
)

commands = group("Use memsift from Hermes Agent.")


@commands.command()
def install(
    hermes_home: HermesHome = None,
    profile: Profile = None,
    schedule: Annotated[bool, Option("--schedule", help="Also check MEMORY.md and USER.md every week.")] = False,
    owner: Annotated[
        list[str] | None,
        Option(help="Your user id in a chat, to share memories with the terminal. Repeatable."),
    ] = None,
    bank: Annotated[
        str | None, Option("--bank", "-b", help="By default the usual bank, or hermes-NAME for a named profile.")
    ] = None,
    llm: Annotated[
        bool | None,
        Option("--llm/--no-llm", help="Have Hermes's own model read conversations. --yes does not imply it."),
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make memsift Hermes's memory provider. Run it again after an upgrade."""
    # Imported here, so that `--help` loads none of it.
    from memsift.agents.hermes import install as installer
    from memsift.agents.hermes.activation import active_provider
    from memsift.agents.hermes.home import find_home
    from memsift.agents.hermes.schedule import scheduled_jobs
    from memsift.agents.installer import NAME

    home = find_home(hermes_home, profile)
    if (displaced := active_provider(home)) not in ("", NAME):
        output.confirm(f"Hermes uses one memory provider at a time. Replace '{displaced}'?", yes=yes)
    settings = installer.plugin_settings(home, bank)
    os.environ.update(settings.server_environment | settings.environment())
    question = "Is {} user {} you? Say yes to share the terminal's memories with that chat."
    found = [] if owner or yes else installer.chat_users(home)
    warnings = prepare_bank(
        owner or [user for platform, user in found if output.agrees(question.format(platform, user))]
    )
    borrowed = _offer_llm(home, llm, is_remote=bool(settings.url), may_ask=not yes)
    backup = installer.install(home, settings, system_clock().astimezone(), weekly=schedule)
    if not installer.is_checked_by_hermes(home):
        warnings.append("`hermes` is not on the PATH, so it was not asked whether it loads the plugin")
    report = {
        "home": str(home),
        "backup": backup and str(backup),
        "url": settings.url or None,
        "bank": settings.bank,
        "scheduled": bool(scheduled_jobs(home)),
        "llm": borrowed,
        "warnings": warnings,
    }
    show(report, as_json, _print_installed)


@commands.command()
def uninstall(
    hermes_home: HermesHome = None, profile: Profile = None, yes: Yes = False, as_json: AsJson = False
) -> None:
    """Remove the plugin and the weekly check. The memories stay."""
    from memsift.agents.hermes import install as installer
    from memsift.agents.hermes.activation import active_provider
    from memsift.agents.hermes.home import find_home
    from memsift.agents.installer import count_undelivered

    home = find_home(hermes_home, profile)
    was_there = installer.plugin_folder(home).exists()
    if was_there and (waiting := count_undelivered(home)):
        output.confirm(f"{counted(waiting, 'turn')} will stay undelivered until you install again. Go on?", yes=yes)
    backup = installer.uninstall(home, system_clock().astimezone())
    _offer_llm(home, wanted=False, is_remote=False, may_ask=False)  # Hermes's key goes with it.
    report = {"home": str(home), "removed": was_there, "backup": backup and str(backup)}
    server = release_server(home) if was_there else None
    show(report | {"provider": active_provider(home) or None, "server": server}, as_json, _print_uninstalled)


def _offer_llm(home: Path, wanted: bool | None, *, is_remote: bool, may_ask: bool) -> str | None:
    """Returns the name of Hermes's model if this call configured memsift to use it."""
    from memsift.agents.hermes import borrowing
    from memsift.settings import Settings

    settings = Settings.load()
    is_borrowed = borrowing.is_borrowed(settings)
    if wanted is False and is_borrowed:
        borrowing.borrow(settings, None)
    if not (wanted or (wanted is None and may_ask and output.can_ask() and not is_borrowed)):
        return None
    if is_remote or ((settings.llm_url or settings.llm_key) and not is_borrowed):
        if wanted:
            raise InvalidError(
                "--llm: the plugin uses another server, or memsift has its own LLM; set MEMSIFT_LLM_URL there"
            )
        return None
    if (model := borrowing.hermes_model(home)) is None:
        if wanted:
            raise InvalidError(
                "--llm: Hermes has no OpenAI-compatible model with an API key; a sign-in cannot be reused"
            )
        return None
    say(_COST.format(model=model.name, host=model.host, cap=settings.llm_daily_tokens), aside=True)
    if not (wanted or output.agrees("Use it?")):
        return None
    borrowing.borrow(settings, model)
    return model.name


def _print_installed(report: Json) -> None:
    say(("memsift is the memory provider", "bold green"), f" of {report['home']}")
    rows = {
        "Server": report["url"] or "on this machine; Hermes starts it when needed",
        "Bank": report["bank"],
        "LLM": report["llm"] and f"{report['llm']}, from the server's next start",
        "Backup": report["backup"],
        "Weekly check": report["scheduled"] and "Mondays at 09:00, while the gateway runs",
    }
    for name, value in rows.items():
        if value:
            say((f"{name:<14}", "bold"), value, indent=2)
    say("Each chat user has memories of their own. To share the terminal's with yours, add --owner YOUR_CHAT_ID.")
    say("Start a new Hermes session, and restart the gateway if one is running.")
    output.warn(report["warnings"])


def _print_uninstalled(report: Json) -> None:
    if not (report["removed"] or report["backup"]):
        say(f"memsift is not installed in {report['home']}.")
        return
    provider = f"its provider is {report['provider']}" if report["provider"] else "it uses its built-in memory alone"
    say(f"memsift is removed from {report['home']}; {provider}. Your memories are kept.")
    if report["server"]:
        print_server(report["server"])
