"""Auditing a bank and cleaning it."""

import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.llm import SecondOpinion
from memsift.cli.options import AsJson, Bank, Yes
from memsift.cli.output import counted, say, show, warn, when
from memsift.client.requests import EVERY_EXAMPLE, Client
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json

commands = Typer()

POLL_SECONDS = 0.25
BAR_WIDTH = 30
DAYS_SHOWN = 10
EXAMPLES_SHOWN, LISTED = 3, 10
_COLOURS = {
    "useful": "green",
    "unsure": "cyan",
    "conflicting": "magenta",
    "stale": "red",
    "duplicate": "yellow",
    "fragment": "blue",
    "noise": "bright_black",
}
_SEVERITIES = {"urgent": "bold red", "warning": "yellow", "note": "dim"}
_CHANGES = {
    "secrets": "Mask secrets (the only step that cannot be undone)",
    "sources": "Re-extract messages that an earlier release processed",
    "noise": "Retire as noise",
    "rewritten": "Rewrite from the source",
    "returned": "Restore what was wrongly replaced",
    "added": "Add what was missed",
    "duplicates": "Merge into a memory that says the same",
    "stale": "Retire as replaced by a later memory",
    "labels": "Label with a kind, a topic and a stage",
    "tags": "Merge tags and contexts on memories (if a client filters by one of these, add --keep-tags)",
    "review": "Keep, and ask about in review",
}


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
        report = _with_progress(api, api.audit, elsewhere=_listing(url, api.bank, from_key) if url else None)
    show(report, as_json, _print_audit)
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
        cleaning = _with_progress(api, api.clean, second_opinion=second_opinion, **options)
        if not as_json:
            _print_plan(cleaning)
        if apply and _has_changes(cleaning):
            irreversible = " Masking the secrets cannot be undone." if cleaning["changes"]["secrets"]["count"] else ""
            output.confirm(f"Apply this plan?{irreversible}", yes=yes)
            spared = list(cleaning["second_opinion"]["spoken_for"]) if second_opinion else []
            cleaning = _with_progress(api, api.clean, confirm=cleaning["confirm"], spared=spared, **options)
    show(cleaning, as_json, _print_outcome)


def _with_progress(api: Client, request: Callable[..., Json], **body: object) -> Json:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        return request(**body)
    with Progress(console=console, transient=True) as bar, ThreadPoolExecutor(1) as pool:
        task, doing = bar.add_task("Starting", total=None), ""
        reply = pool.submit(request, **body)
        while True:
            try:
                return reply.result(POLL_SECONDS)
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
    return {
        "url": live.url,
        "memories": memories,
        "operations": operations,
        "mission": config.get("reflect_mission") or config.get("retain_mission"),
    }


def _print_audit(report: Json) -> None:
    total, where = report["total"], f" at {report['source']}" if report["source"] else ""
    say((f"{report['bank_id']}{where}", "bold"), f": {counted(total, 'memory', 'memories')} in recall")
    if total:
        for name, count in report["shares"].items():
            say(f"{name:<12}{count:>7} {count / total:>4.0%}  ", (_bar(count, total), _COLOURS[name]), indent=2)
        say((report["basis"], "dim"), indent=2)
        _print_topics(report["topic_by_stage"])
        _print_growth(report["growth"])
    _heading("Findings" if report["findings"] else "Nothing needs attention.")
    if report["import_command"]:
        say("To fix these, first import the bank: ", (report["import_command"], "cyan"), indent=2)
    for finding in report["findings"]:
        count = f": {finding['count']}" if finding["examples"] or finding["count"] > 1 else ""
        say(
            (f"{finding['severity']:<8}", _SEVERITIES[finding["severity"]]),
            (finding["title"] + count, "bold"),
            indent=2,
        )
        is_by_id = " ID " in finding["fix"]
        _print_examples(finding["examples"][: LISTED if is_by_id else EXAMPLES_SHOWN], indent=10, with_ids=is_by_id)
        say((f"$ {finding['fix']}", "cyan"), indent=10)
    say()
    if not report["source"]:
        backup = when(report["last_backup_at"]) if report["last_backup_at"] else "none"
        say((f"Never recalled: {report['never_recalled']}. Last backup: {backup}.", "dim"))
    if len(trend := report["trend"][-6:]) > 1:
        useful = (f"{point['shares']['useful'] / (sum(point['shares'].values()) or 1):.0%}" for point in trend)
        say((f"Useful, from audit to audit since {when(trend[0]['at'], day=True)}: {' → '.join(useful)}", "dim"))


def _has_changes(cleaning: Json) -> bool:
    return any(changes["count"] for changes in cleaning["changes"].values())


def _print_plan(cleaning: Json) -> None:
    for name, changes in cleaning["changes"].items():
        if changes["count"]:
            say((f"{_CHANGES[name]}: {changes['count']}", "bold red" if name == "secrets" else "bold"))
            _print_examples(changes["examples"], indent=2)
    if opinion := cleaning["second_opinion"]:
        say((f"The LLM read {opinion['answered']} of those, and would keep {len(opinion['spoken_for'])}", "bold"))
        for text in opinion["spoken_for"].values():
            say(text, indent=2)
        warn([opinion["problem"]] if opinion["problem"] else [])


def _print_outcome(cleaning: Json) -> None:
    flag = f"--bank {shlex.quote(cleaning['bank_id'])}"
    if not _has_changes(cleaning):
        say("There is nothing to clean.")
        return
    before, after = ({"in recall": sum(cleaning[each].values())} | cleaning[each] for each in ("before", "after"))
    _heading(f"{'':<12}{'before':>8}{'after':>8}")
    for name, count in before.items():
        say(f"{name:<12}{count:>8}{after[name]:>8}")
    say()
    if not cleaning["applied"]:
        say("Nothing has changed. Add --all to list every memory, or --apply to apply the plan.")
    if cleaning["action_id"]:
        say("Cleaned. To reverse it: ", (f"memsift undo {cleaning['action_id']} {flag}", "cyan"))
    if cleaning["skipped"]:
        say(f"{counted(cleaning['skipped'], 'memory', 'memories')} changed meanwhile, and stayed as they were.")
    if cleaning["applied"] and cleaning["changes"]["review"]["count"]:
        say("To review the uncertain cases: ", (f"memsift review {flag}", "cyan"))
    if cleaning["applied"] and cleaning["changes"]["secrets"]["count"]:
        say("The secrets are masked. Change them anyway: they may have been recalled into prompts.")
    warn(f"this earlier backup still contains a secret: {path}" for path in cleaning["backups_with_secrets"])


def _print_topics(table: Json) -> None:
    _heading(f"{'Topic by stage':<16}" + "".join(f"{stage:>11}" for stage in next(iter(table.values()))))
    for topic, stages in table.items():
        say(f"{topic:<14}", *(f"{count or '·':>11}" for count in stages.values()), indent=2)


def _print_growth(days: list[Json]) -> None:
    shown = days[-DAYS_SHOWN:]
    _heading("Growth by day" + (f" (the last {len(shown)} of {len(days)} with any)" if len(days) > len(shown) else ""))
    for day in shown:
        say(
            f"{day['day']}  {day['added']:>7}  ", (_bar(day["added"], max(d["added"] for d in shown)), "blue"), indent=2
        )


def _print_examples(examples: list[Json], indent: int, *, with_ids: bool = False) -> None:
    for example in examples:
        say((f"{example['id'][:8]}  " if with_ids else "", "dim"), " ".join(example["text"].split()), indent=indent)
        if example["other"]:
            say((f"→ {' '.join(example['other'].split())}", "dim"), indent=indent + 2)


def _heading(text: str) -> None:
    say()
    say((text, "bold"))


def _bar(part: int, whole: int) -> str:
    return "█" * -(-BAR_WIDTH * part // whole)
