"""Verify, and saved checks."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.listing import group
from memsift.cli.options import AsJson, Bank, Owner, Queries, Tags
from memsift.cli.output import say, show
from memsift.client.requests import Client, segment
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json

commands = Typer()
checks = group("Manage saved checks: queries that must, or must never, recall given words. They run daily.")
commands.add_typer(checks, name="check")


@commands.command()
def verify(
    query: Queries = None,
    gone: Annotated[list[str] | None, Option(help="Words that must no longer appear.")] = None,
    present: Annotated[list[str] | None, Option(help="Words that the queries must recall.")] = None,
    neighbour: Annotated[list[str] | None, Option(metavar="ID", help="A fact that must still be recalled.")] = None,
    action: Annotated[str | None, Option(help="The action's id; by default the last correction.")] = None,
    save: Annotated[Path | None, Option(dir_okay=False, help="Save the report, as .json or Markdown.")] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Verify that a correction or an erasure worked. Exits with 1 if it did not."""
    with connect(bank) as api:
        report = api.verify(action, queries=query, gone=gone, present=present, neighbours=neighbour)
    show(report, as_json, print_report)
    if save:
        text = json.dumps(report, ensure_ascii=False, indent=2) if save.suffix.lower() == ".json" else _markdown(report)
        try:
            save.touch(mode=0o600)
            save.write_text(text + "\n", "utf-8")
        except OSError as error:
            raise InvalidError(f"cannot write {save}: {error.strerror}") from None
    raise Exit(0 if report["passed"] else 1)


@checks.command()
def add(
    query: str,
    always: Annotated[str | None, Option(help="Words that the query must recall.")] = None,
    never: Annotated[str | None, Option(help="Words that the query must never recall.")] = None,
    tag: Tags = None,
    owner: Owner = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Save a check, and run it once. A failing check is still saved, and exits with 1."""
    if (always is None) == (never is None):
        raise BadParameter("give one of --always and --never")
    with connect(bank) as api:
        expect = "always" if never is None else "never"
        check = api.post("~/checks", query=query, text=always or never, expect=expect, tags=tag, owner=owner)
    show(check, as_json, lambda _: _print_checks({"items": [check]}))
    raise Exit(0 if check["passed"] else 1)


@checks.command("list")
def list_checks(bank: Bank = None, as_json: AsJson = False) -> None:
    """Show the saved checks, each with its last result."""
    with connect(bank) as api:
        show(api.get("~/checks"), as_json, _print_checks)


@checks.command()
def run(bank: Bank = None, as_json: AsJson = False) -> None:
    """Run every saved check. Exits with 1 if one fails."""
    with connect(bank) as api:
        reply = api.post("~/checks/run")
    show(reply, as_json, _print_checks)
    raise Exit(0 if reply["passed"] else 1)


@checks.command()
def remove(check_id: Annotated[str, Argument(metavar="ID")], bank: Bank = None, as_json: AsJson = False) -> None:
    """Delete a saved check."""
    with connect(bank) as api:
        show(api.delete(f"~/checks/{segment(check_id)}"), as_json, lambda _: say("The check is deleted."))


def conclude(api: Client, reply: Json, as_json: bool, print_reply: Any, *, verify: bool, **expected: Any) -> None:
    """Show what an action did and, by default, verify it."""
    report = api.verify(reply["action_id"], **expected) if verify else None
    show(reply | {"verification": report}, as_json, print_reply)
    if report and not as_json:
        say()
        print_report(report)
    if report and not report["passed"]:
        raise Exit(1)


def print_report(report: Json) -> None:
    if action := report["action"]:
        say((f"Verifying '{action['name']}' of {output.when(action['at'])}, action {action['id']}", "dim"))
    for step in report["steps"]:
        say(_verdict(step["passed"]), step["name"])
        for failure in step["failures"]:
            say(failure, indent=6)
    say(("Verification passed.", "bold green") if report["passed"] else ("Verification failed.", "bold red"))


def _print_checks(reply: Json) -> None:
    for check in reply["items"]:
        say(_verdict(check["passed"]), f"'{check['query']}' {check['expect']} recalls '{check['text']}'")
        say((f"{check['id']}  run {output.when(check['ran_at'])}", "dim"), indent=6)
    if not reply["items"]:
        say("No checks are saved.")


def _verdict(passed: bool) -> tuple[str, str]:
    return ("pass  ", "green") if passed else ("FAIL  ", "bold red")


def _markdown(report: Json) -> str:
    """Users' text goes only inside the indented block, where nothing is read as markup."""
    steps = [f"| {'pass' if step['passed'] else '**fail**'} | {step['name']} |" for step in report["steps"]]
    details = json.dumps(report, ensure_ascii=False, indent=2).split("\n")
    return "\n".join(
        [
            f"# Verification {'passed' if report['passed'] else 'failed'}",
            f"\nRun at {report['verified_at']} by memsift {report['versions']['memsift']}.\n",
            "| Result | Step |\n| --- | --- |",
            *steps,
            "\n## Evidence\n",
            *(f"    {line}" for line in details),
        ]
    )
