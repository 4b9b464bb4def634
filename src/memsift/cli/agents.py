"""`install` and `uninstall` for the agents that run memsift's hook: Claude Code, Codex and OpenClaw."""

import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.importing import import_path
from memsift.cli.listing import group
from memsift.cli.options import AsJson, Yes
from memsift.cli.output import counted, say, show
from memsift.client.requests import Client
from memsift.domain.errors import STATUSES, MemsiftError, NotFoundError
from memsift.domain.json import Json
from memsift.domain.time import system_clock

if TYPE_CHECKING:
    from memsift.agents.installer import Installer

# Named and not imported, so that other commands load none of them.
AGENTS = {
    "claude-code": ("Claude Code", "memsift.agents.claude_code.install:ClaudeCodeInstaller"),
    "codex": ("Codex", "memsift.agents.codex.install:CodexInstaller"),
    "openclaw": ("OpenClaw", "memsift.agents.openclaw.install:OpenClawInstaller"),
}

AgentHome = Annotated[Path | None, Option(help="The agent's home folder, if it is not the one that the agent uses.")]


def _commands_for(agent: str) -> Typer:
    title, installer_class = AGENTS[agent]
    own = group(f"Use memsift from {title}.")

    @own.command()
    def install(
        agent_home: AgentHome = None,
        bank: Annotated[str | None, Option("--bank", "-b", help="By default the usual bank.")] = None,
        owner: Annotated[
            list[str] | None, Option(help="Your user id in a chat, to share memories with the terminal. Repeatable.")
        ] = None,
        history: Annotated[
            bool | None, Option("--import/--no-import", help="Import past sessions. --yes does not imply it.")
        ] = None,
        yes: Yes = False,
        as_json: AsJson = False,
    ) -> None:
        """Add memsift's hooks and MCP tools. Run it again if memsift has moved."""
        from memsift.agents.installer import hook_settings

        if history and as_json:
            raise BadParameter("--import prints a report of its own; run `memsift import --json` afterwards")
        installer: Installer = resolve_name(installer_class)(agent_home)
        settings = hook_settings(installer.home, bank)
        os.environ.update(settings.server_environment | settings.environment())
        warnings = prepare_bank(owner or [])
        backups = installer.install(settings, system_clock().astimezone())
        report = {
            "home": str(installer.home),
            "backups": list(map(str, backups)),
            "url": settings.url or None,
            "bank": settings.bank,
            "warnings": warnings + installer.warnings(),
        }
        show(report, as_json, lambda _: _print_installed(title, report))
        if not as_json:
            if installer.has_history():
                _offer_import(installer.home, history, may_ask=not yes)
            say((installer.next_step, "bold"))

    @own.command()
    def uninstall(agent_home: AgentHome = None, yes: Yes = False, as_json: AsJson = False) -> None:
        """Remove memsift's hooks and MCP tools. The memories stay."""
        from memsift.agents.installer import count_undelivered

        installer: Installer = resolve_name(installer_class)(agent_home)
        if waiting := count_undelivered(installer.home):
            question = f"{counted(waiting, 'message')} will stay undelivered until you install again. Go on?"
            output.confirm(question, yes=yes)
        backups = installer.uninstall(system_clock().astimezone())
        done = "is removed from {}. Your memories are kept." if backups else "is not installed in {}."
        report = {"home": str(installer.home), "removed": bool(backups), "backups": list(map(str, backups))}
        server = release_server(installer.home) if backups else None
        show(report | {"server": server}, as_json, lambda _: say("memsift ", done.format(installer.home)))
        if server and not as_json:
            print_server(server)

    return own


commands = Typer()
for _agent in AGENTS:
    commands.add_typer(_commands_for(_agent), name=_agent)


def _offer_import(home: Path, wanted: bool | None, *, may_ask: bool) -> None:
    if wanted or (wanted is None and may_ask and output.agrees("Learn from your past sessions now?", default=True)):
        import_path(home)
    elif wanted is None:
        say("To learn from your past sessions: ", (f"memsift import {shlex.quote(str(home))}", "cyan"))


def _print_installed(title: str, report: Json) -> None:
    say((f"memsift is installed in {title}", "bold green"), f" ({report['home']})")
    rows = [("Server", report["url"] or "on this machine; it starts when needed"), ("Bank", report["bank"])]
    for name, value in [*rows, *(("Backup", path) for path in report["backups"])]:
        say((f"{name:<8}", "bold"), value, indent=2)
    output.warn(report["warnings"])


def release_server(agent_home: Path) -> Json | None:
    """After an uninstall, stop the agents' server if nothing needs it. None if none runs on this machine."""
    from memsift.agents.shared_server import stop_if_unused

    server = stop_if_unused(agent_home, [resolve_name(installer)(None) for _, installer in AGENTS.values()])
    return asdict(server) if server else None


def print_server(server: Json) -> None:
    if server["stopped"]:
        say("No other agent uses the server that memsift started, so it is stopping.")
    elif server["used_by"]:
        say(f"The server runs on for {', '.join(server['used_by'])}.")
    elif server["pid"]:
        command = "taskkill /F /PID" if sys.platform == "win32" else "kill"
        say("The server runs on. Stop it where you started it, or with: ", (f"{command} {server['pid']}", "cyan"))
    else:
        say("The server runs on. To stop it, end the `memsift serve` process.")


def prepare_bank(owners: list[str]) -> list[str]:
    """Connect as the agent will, which also downloads the encoder. A server that is down is only a warning."""
    try:
        with connect(None) as api:
            api.get("/v1/default/status")  # Only memsift has this route.
            api.send("PUT", "~", {})
            _join_owners(api, owners)
            api.post("~/memories/recall", query="ready")
            problem = api.get("/v1/default/status")["encoder"]["problem"]
    except MemsiftError as error:
        if isinstance(error, NotFoundError):
            raise MemsiftError(f"{os.environ.get('MEMSIFT_URL')} answers, but it is not a memsift server") from None
        if owners or isinstance(error, tuple(STATUSES)) or "MEMSIFT_URL" not in os.environ:
            raise
        return [f"{error}. Turns will wait on disk until it answers"]
    return [f"recall is by keyword only until the encoder is available: {problem}"] if problem else []


def _join_owners(api: Client, owners: list[str]) -> None:
    """The terminal has no user id. Alias these ids and the empty id to one owner."""
    if owners:
        aliases = api.get("~/config")["config"]["owner_aliases"]
        person = aliases.get("", owners[0])
        api.send("PATCH", "~/config", {"owner_aliases": aliases | dict.fromkeys(["", *owners], person)})
