"""Import and export. Sources are read here, on the caller's machine, and go to the server as one archive."""

import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank
from memsift.cli.output import Json, counted, say, show
from memsift.client.requests import Client
from memsift.domain.errors import MemsiftError

if TYPE_CHECKING:
    from memsift.transfer.bundle import Bundle

commands = Typer()

Stage = Callable[[str], Callable[[int, int], object]]
"""Starts a named step, and returns a callback that reports its progress."""

POLL_SECONDS = 0.2


@commands.command("import")
def import_(
    source: Annotated[
        str,
        Argument(
            metavar="PATH",
            help="An export of memsift's or Hindsight's; a running Hindsight's URL; Hermes's home folder, "
            "memory_store.db, state.db or MEMORY.md; or JSON Lines, Markdown or text, as a file or a folder.",
        ),
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be imported, and store nothing.")] = False,
    from_bank: Annotated[str | None, Option(help="With a URL: the remote bank, if its name differs.")] = None,
    from_key: Annotated[str | None, Option(envvar="HINDSIGHT_API_KEY", help="With a URL: its API key.")] = None,
    encoding: Annotated[str | None, Option(help="The encoding of non-Unicode text, such as gb18030 or big5.")] = None,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Import memories, conversations or notes into a bank. Running it again adds only what is new."""
    is_url = source.lower().startswith(("http://", "https://"))
    if from_bank and not is_url:
        raise BadParameter("--from-bank goes with a URL that begins with http:// or https://")
    warnings: list[str] = []
    with connect(bank) as api, _progress() as stage, _naming(source):
        if is_url:
            file = _packed(_fetched(source, from_bank or api.bank, from_key, stage), api.bank)
        else:
            file = _read(Path(source).expanduser(), encoding, api.bank, stage, warnings)
        stage("Checking" if dry_run else "Storing")
        options = {"mode": "merge", "document_conflict": "merge", "dry_run": dry_run}
        with file:
            reply = api.request(
                "POST", "~/transfer/import", params=options, files={"file": ("import.zip", file)}
            ).json()
        summary = {"bank_id": api.bank, "dry_run": dry_run} | reply["summary"]
        if reply["status"] != "completed":
            _await_extraction(api, reply["operation_id"], summary, stage)
        if not dry_run:
            _await_vectors(api, stage)
            if "retain_extraction_mode" in summary["settings"]:
                mode = api.get("~/config")["config"]["retain_extraction_mode"]
                ungated = f"the bank's retain_extraction_mode is '{mode}', so new text will not be filtered"
                warnings += [ungated] if mode in ("chunks", "verbatim") else []
    output.warn(warnings)
    show(summary | {"warnings": warnings}, as_json, _print_summary)


@commands.command()
def export(
    path: Annotated[Path, Argument(help="A .zip holds everything and imports without loss; a .md is for reading.")],
    force: Annotated[bool, Option("--force", help="Overwrite an existing file.")] = False,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Write a bank to a file."""
    if path.suffix.lower() not in (".zip", ".md", ".markdown") or path.is_dir():
        raise BadParameter("name a file that ends in .zip or .md", param_hint="PATH")
    if path.exists() and not force:
        raise MemsiftError(f"{path} exists; --force overwrites it")
    path = path.resolve()
    # The file is opened first, so that an export that could not be written is not recorded as a copy.
    with _naming(str(path)), _replacing(path) as file, connect(bank) as api, _progress() as stage:
        stage("Exporting")
        url = api.send("POST", "~/transfer/export", name=str(path))["download_url"]
        size = file.write(api.request("GET", url).content)
    done = f"Wrote the bank '{api.bank}' to {path} ({size:,} bytes). An erasure cannot reach this copy."
    show({"bank_id": api.bank, "path": str(path), "bytes": size}, as_json, lambda _: say(done))


def _fetched(url: str, bank_id: str, key: str | None, stage: Stage) -> "Bundle":
    from memsift.transfer.hindsight import read_live
    from memsift.transfer.live import LiveBank

    with LiveBank(url, bank_id, key) as live:
        return read_live(live, stage("Reading"))


def _read(path: Path, encoding: str | None, bank_id: str, stage: Stage, warnings: list[str]) -> IO[bytes]:
    from memsift.transfer import files

    if files.is_archive(path):
        files.check_archive(path)
        return path.open("rb")
    if files.is_unpacked_archive(path):
        files.repack(path, file := BytesIO())
        return file
    bundle = files.read_path(path, encoding, stage("Reading"))
    warnings += bundle.warnings
    return _packed(bundle, bank_id)


def _packed(bundle: "Bundle", bank_id: str) -> IO[bytes]:
    """In memory, since its secrets are not masked yet."""
    from memsift.domain.time import system_clock
    from memsift.transfer.archive import Packer
    from memsift.transfer.packing import pack

    pack(Packer(file := BytesIO()), bundle, bank_id, system_clock())
    return file


def _await_extraction(api: Client, operation_id: str, summary: Json, stage: Stage) -> None:
    from memsift.transfer.bundle import LEFT_OUT

    advance, total, path = stage("Sifting"), 0, f"~/operations/{operation_id}"
    while (operation := api.get(path))["status"] in ("pending", "processing"):
        total = max(total, waiting := operation["result_metadata"]["passages_waiting"])
        advance(total - waiting, total)
        time.sleep(POLL_SECONDS)
    api.finish(operation_id)
    sifted = operation["result_metadata"]["sifted"]
    summary["kept"] += sifted["kept"]
    summary["merged"] += sifted["merged"]
    summary["skipped"] |= {LEFT_OUT: sifted["left_out"]} if sifted["left_out"] else {}


def _await_vectors(api: Client, stage: Stage) -> None:
    """Until their embeddings exist, recall finds the new memories by keyword only."""
    advance, total = stage("Indexing"), 0
    while (status := api.get("/v1/default/status"))["vectors_pending"] or status["encoder"]["status"] == "loading":
        total = max(total, waiting := status["vectors_pending"] or 0)
        advance(total - waiting, total)
        time.sleep(POLL_SECONDS)


@contextmanager
def _progress() -> Iterator[Stage]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def stage(name: str) -> Callable[[int, int], object]:
            for earlier in bars.task_ids:
                bars.remove_task(earlier)
            task = bars.add_task(name, total=None)
            return lambda done, total: bars.update(task, completed=done, total=total or None)

        yield stage


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_inside = str(error.filename).startswith(path)
        raise MemsiftError(f"{error.filename if is_inside else path}: {error.strerror or error}") from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, renamed into place once it is complete."""
    with NamedTemporaryFile(dir=path.parent, prefix=".memsift-", delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            Path(file.name).replace(path)
        finally:
            file.close()
            Path(file.name).unlink(missing_ok=True)


def _print_summary(summary: Json) -> None:
    done = "Restored" if summary["restored"] else "Imported into"
    bank = f"the bank '{summary['bank_id']}'"
    say((f"A dry run: nothing was stored in {bank}." if summary["dry_run"] else f"{done} {bank}.", "bold"))
    retired = f" ({summary['retired']} of them retired, and out of recall)" if summary["retired"] else ""
    say(f"kept     {counted(summary['kept'], 'memory', 'memories')}{retired}", indent=2)
    say(f"merged   {summary['merged']}", indent=2)
    say(f"skipped  {sum(summary['skipped'].values())}", indent=2)
    for reason, count in sorted(summary["skipped"].items(), key=lambda each: -each[1]):
        say((f"{count}: {reason}", "dim"), indent=11)
    if summary["secrets"]:
        say(f"masked   {counted(summary['secrets'], 'secret')}", indent=2)
    if summary["settings"]:
        say(f"settings {', '.join(summary['settings'])}", indent=2)
    if summary["kept"] and not summary["dry_run"] and not summary["restored"]:
        say("To see what is worth keeping, and plan what to do about the rest:")
        for command in ("audit", "clean"):
            say((f"memsift {command} --bank {shlex.quote(summary['bank_id'])}", "cyan"), indent=2)
