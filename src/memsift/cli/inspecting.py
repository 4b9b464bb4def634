"""Auditing a bank and cleaning it."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Option, Typer

from memsift.cli import output, reports
from memsift.cli.client import connect
from memsift.cli.llm import SecondOpinion
from memsift.cli.options import AsJson, Bank, Yes
from memsift.cli.output import Json, counted, say, show
from memsift.client.requests import Client
from memsift.domain.errors import InvalidError

commands = Typer()

POLL_SECONDS = 0.25
EVERY_EXAMPLE = 1_000_000


@commands.command()
def audit(
    html: Annotated[
        Path | None, Option(dir_okay=False, help="Also write the report, with charts, to this file.")
    ] = None,
    url: Annotated[str | None, Option(help="Audit the bank in the Hindsight at this URL, read-only.")] = None,
    from_key: Annotated[str | None, Option(envvar="HINDSIGHT_API_KEY", help="With --url: its API key.")] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Find out what is wrong with a bank, and how to fix it. No memory is changed."""
    with connect(bank) as api:
        report = _with_progress(api, "~/audit", elsewhere=_listing(url, api.bank, from_key) if url else None)
    show(report, as_json, reports.print_audit)
    if html:
        from memsift.curate.audit.html_report import render

        try:
            html.touch(mode=0o600)  # It quotes memories.
            html.write_text(render(report), "utf-8")
        except OSError as error:
            raise InvalidError(f"cannot write {html}: {error.strerror}") from None
        say(f"The report is in {html}", aside=True)


@commands.command()
def clean(
    apply: Annotated[bool, Option("--apply", help="Apply the plan. By default it is only shown.")] = False,
    everything: Annotated[bool, Option("--all", help="List every memory that would change.")] = False,
    keep_tags: Annotated[bool, Option("--keep-tags", help="Leave tags and contexts as they are.")] = False,
    reconsider: Annotated[bool, Option("--reconsider", help="Include memories that you restored or excluded.")] = False,
    second_opinion: SecondOpinion = False,
    yes: Yes = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Retire noise, duplicates and stale values, rewrite fragments and mask secrets. Undo reverses the batch."""
    options = {"fold_tags": not keep_tags, "reconsider": reconsider, "examples": EVERY_EXAMPLE if everything else None}
    with connect(bank) as api:
        cleaning = _with_progress(api, "~/clean", second_opinion=second_opinion, **options)
        if not as_json:
            reports.print_plan(cleaning)
        if apply and reports.has_changes(cleaning):
            irreversible = " Masking the secrets cannot be undone." if cleaning["changes"]["secrets"]["count"] else ""
            output.confirm(f"Apply this plan?{irreversible}", yes=yes)
            spared = list(cleaning["second_opinion"]["spoken_for"]) if second_opinion else []
            cleaning = _with_progress(api, "~/clean", confirm=cleaning["confirm"], spared=spared, **options)
    show(cleaning, as_json, reports.print_outcome)


@commands.command()
def retry(bank: Bank = None, as_json: AsJson = False) -> None:
    """Retry failed operations, and wait for all unfinished operations."""
    with connect(bank) as api:
        failed, *unfinished = (_operations(api, status) for status in ("failed", "pending", "processing"))
        for operation in failed:
            api.post(f"~/operations/{operation}/retry")
        finished = list(dict.fromkeys(operation for each in (failed, *unfinished) for operation in each))
        for operation in finished:
            api.finish(operation)
    show({"completed": finished}, as_json, lambda _: say(f"{counted(len(finished), 'operation')} completed."))


def _operations(api: Client, status: str) -> list[str]:
    found: list[str] = []
    while page := api.get("~/operations", status=status, limit=100, offset=len(found))["operations"]:
        found += [operation["id"] for operation in page]
    return found


def _with_progress(api: Client, path: str, **body: object) -> Json:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        return dict(api.post(path, **body))
    with Progress(console=console, transient=True) as bar, ThreadPoolExecutor(1) as pool:
        task, doing = bar.add_task("Starting", total=None), ""
        reply = pool.submit(api.post, path, **body)
        while True:
            try:
                return dict(reply.result(POLL_SECONDS))
            except TimeoutError:
                step = api.get("~/audit/progress")
            if step and step["doing"] != doing:
                bar.remove_task(task)
                task, doing = bar.add_task(step["doing"], total=step["total"]), step["doing"]
            if step:
                bar.update(task, completed=step["done"])


def _listing(url: str, bank_id: str, key: str | None) -> Json:
    from memsift.transfer.live import LiveBank

    with LiveBank(url, bank_id, key) as live:
        memories = live.memories()
        statuses = ("failed", "pending", "processing")
        operations = [row for each in statuses for row in live.rows("/operations", "operations", 100, status=each)]
        config = live.get("/config").get("config") or {}
    address = urlsplit(url if "://" in url else f"http://{url}")
    return {
        "url": address._replace(netloc=address.netloc.rpartition("@")[2]).geturl(),  # A report is made to be shared.
        "memories": memories,
        "operations": operations,
        "mission": config.get("reflect_mission") or config.get("retain_mission"),
    }
