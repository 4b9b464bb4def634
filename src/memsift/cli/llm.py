"""The `llm` commands, and the LLM's part of `status`."""

from typing import Annotated

from typer import Exit, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.listing import group
from memsift.cli.options import AsJson, Bank
from memsift.cli.output import counted, say, show
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.llm import FAULTS

SecondOpinion = Annotated[bool, Option("--second-opinion", help="Ask the LLM, and leave alone whatever it would keep.")]

commands = Typer()
llm = group("Work with the optional LLM.")
commands.add_typer(llm, name="llm")

_DEFERRED = {
    "extract": ("document to read", "documents to read"),
    "observe": ("fact to summarise", "facts to summarise"),
    "refresh": ("mental model to refresh", "mental models to refresh"),
}


@llm.command("test")
def probe(bank: Bank = None, as_json: AsJson = False) -> None:
    """Make one small call, to see whether the settings work. It exits with 1 if they do not."""
    with connect(bank) as api:
        reply = api.post("~/health/llm")
    problem, milliseconds = reply["problem"], reply["operations"][0]["latency_ms"]
    show(
        reply,
        as_json,
        lambda _: say(f"It failed: {problem}." if problem else f"The LLM answered in {milliseconds} ms."),
    )
    if problem:
        raise Exit(1)


@llm.command()
def run(bank: Bank = None, as_json: AsJson = False) -> None:
    """Run deferred LLM work now, and write observations for all of the bank's facts."""
    with connect(bank) as api:
        if api.status()["llm"] is None:
            raise InvalidError(FAULTS["not_configured"])
        api.post("~/consolidation/recover")
        operation = api.finish(api.post("~/consolidate")["operation_id"])
    outcome = operation["result_metadata"].get("llm")
    summary = (
        f"{outcome['message']} ({outcome['usage']['total_tokens']:,} tokens)."
        if outcome
        else "the LLM has nothing left to do."
    )
    show(operation, as_json, lambda _: say(summary[0].upper() + summary[1:]))
    if outcome and outcome["state"] in ("retrying", "failed"):
        raise Exit(1)


def status_rows(status: Json) -> dict[str, str]:
    rows = {"LLM": f"{status['model']}, at most {status['daily_tokens']:,} tokens a day"}
    for day in status["days"]:
        failed = f", {day['failed']} failed" if day["failed"] else ""
        rows[f"  {day['day'][5:]}"] = f"{day['tokens']:,} tokens in {counted(day['calls'], 'call')}{failed}"
    for name, title in (("deferred", "  deferred"), ("backing_off", "  retrying")):
        if status[name]:
            rows[title] = ", ".join(counted(count, *_DEFERRED[kind]) for kind, count in status[name].items())
    if status["last_error"]:
        rows["  error"] = f"{output.when(status['last_error_at'])}: {status['last_error']}"
    return rows


def status_warnings(status: Json) -> list[str]:
    if not status["paused"]:
        return []
    return [f"LLM calls are paused until {output.when(status['paused_until'])}: {status['paused']}"]
