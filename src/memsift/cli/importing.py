"""Import. Sources are read here, on the caller's machine, and go to the server as archives."""

import shlex
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, project_named
from memsift.cli.output import counted, say, show
from memsift.cli.progress import Advance, Stage, naming, progress
from memsift.client.requests import Client
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json

if TYPE_CHECKING:
    from memsift.transfer.bundle import Bundle

commands = Typer()

POLL_SECONDS = 0.2
PAGE = 2000
INTERRUPTED = 130


@commands.command("import")
def import_(
    source: Annotated[
        str,
        Argument(
            metavar="PATH",
            help="The home folder or a transcript of Claude Code, Codex, OpenClaw or Hermes; a repository with "
            "SpecStory or aider histories; an export of ChatGPT's, Claude's, mem0's, Hindsight's or memsift's; a "
            "running Hindsight's URL; or JSON Lines, Markdown or text. A file, a folder or a ZIP.",
        ),
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be imported, and store nothing.")] = False,
    project: Annotated[
        str | None, Option(metavar="NAME_OR_FOLDER", help="Put everything in this project, instead of each in its own.")
    ] = None,
    no_project: Annotated[bool, Option("--no-project", help="Put nothing in a project.")] = False,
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
    if project is not None and no_project:
        raise BadParameter("give either --project or --no-project")
    if project is not None and not (project := project_named(project)):
        raise BadParameter("the folder is not in a git repository", param_hint="--project")
    project = "" if no_project else project
    if not is_url:
        import_path(Path(source), bank, project=project, encoding=encoding, dry_run=dry_run, as_json=as_json)
        return
    from memsift.transfer.hindsight import read_live
    from memsift.transfer.live import LiveBank

    with _importing(source, bank, project, dry_run=dry_run, as_json=as_json) as upload:
        with LiveBank(source, from_bank or upload.api.bank, from_key) as live:
            bundle = read_live(live, upload.stage("Reading"))
        upload.stage("Checking" if dry_run else "Storing")
        upload.send_bundle(bundle)


def import_path(
    path: Path,
    bank: str | None = None,
    *,
    project: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    as_json: bool = False,
) -> None:
    """Import a file, a folder or a ZIP, and print what was learned. A `project` of "" means none."""
    from memsift.settings import Settings
    from memsift.transfer import files
    from memsift.transfer.batches import Batches, size_of
    from memsift.transfer.input_path import ReadOptions

    path = path.expanduser()
    with _importing(str(path), bank, project, dry_run=dry_run, as_json=as_json) as upload:
        if files.is_archive(path):
            upload.send_archive(path)
            return
        with files.opened(path, ReadOptions(Settings.load().home, encoding)) as root:
            batches = Batches(root, upload.stage("Reading"))
            upload.skipped += batches.report.skipped
            upload.warnings = batches.report.warnings
            advance, done = upload.stage("Checking" if dry_run else "Sifting"), 0
            for batch in batches:
                upload.send_bundle(batch, _within(advance, done, size_of(batch), batches.characters))
                advance(done := done + size_of(batch), batches.characters)


def _within(advance: Advance, before: int, size: int, whole: int) -> Advance:
    """Report a batch's progress as its share of the whole."""
    return lambda done, total: advance(before + size * done // max(total, 1), whole)


@dataclass(slots=True)
class _Upload:
    """Sends archives to the server, and adds up what became of them."""

    api: Client
    stage: Stage
    project: str | None
    dry_run: bool
    counts: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    settings: list[str] = field(default_factory=list)
    restored: bool = False
    warnings: list[str] = field(default_factory=list)
    documents: set[str] = field(default_factory=set)

    def send_archive(self, path: Path) -> None:
        from memsift.transfer import files

        if self.project is not None:
            raise InvalidError(f"{path}: an archive keeps its own projects; leave out --project and --no-project")
        self.stage("Checking" if self.dry_run else "Storing")
        if path.is_dir():
            files.repack(path, packed := BytesIO())
            self._send(packed)
        else:
            files.check_archive(path)
            with path.open("rb") as file:
                self._send(file)

    def send_bundle(self, bundle: "Bundle", advance: Advance | None = None) -> None:
        from memsift.domain.time import system_clock
        from memsift.transfer.archive import Packer
        from memsift.transfer.packing import pack

        if self.project is not None:
            bundle.move_to(self.project)
        self.documents.update(note.document_id for note in bundle.notes)
        pack(Packer(file := BytesIO()), bundle, self.api.bank, system_clock())  # In memory: it is not masked yet.
        self._send(file, advance)

    def _send(self, file: IO[bytes], advance: Advance | None = None) -> None:
        from memsift.transfer.bundle import LEFT_OUT

        options = {"mode": "merge", "document_conflict": "merge", "dry_run": self.dry_run}
        reply = self.api.request(
            "POST", "~/transfer/import", params=options, files={"file": ("import.zip", file)}
        ).json()
        summary = reply["summary"]
        self.counts.update({name: summary[name] for name in ("kept", "retired", "merged", "secrets")})
        self.skipped.update(summary["skipped"])
        self.settings += summary["settings"]
        self.restored |= summary["restored"]
        if reply["status"] != "completed":
            operation = _awaited(self.api, reply["operation_id"], advance or self.stage("Sifting"))
            self.api.finish(reply["operation_id"])
            sifted = operation["result_metadata"]["sifted"]
            self.counts.update(kept=sifted["kept"], merged=sifted["merged"])
            self.skipped[LEFT_OUT] += sifted["left_out"]

    def finish(self) -> Json:
        """Wait for the server, and return the summary."""
        from memsift.transfer.learned import most_worth_knowing

        learned = []
        if not self.dry_run:
            if self.documents:
                _await_earlier_runs(self.api, self.stage)
            _await_vectors(self.api, self.stage)
            if "retain_extraction_mode" in self.settings:
                mode = self.api.get("~/config")["config"]["retain_extraction_mode"]
                ungated = f"the bank's retain_extraction_mode is '{mode}', so new text will not be filtered"
                self.warnings += [ungated] if mode in ("chunks", "verbatim") else []
            memories = _memories(self.api) if self.documents else []
            learned = most_worth_knowing(each for each in memories if each["document_id"] in self.documents)
        return {
            "bank_id": self.api.bank,
            "dry_run": self.dry_run,
            **self.counts,
            "settings": self.settings,
            "skipped": dict(+self.skipped),
            "restored": self.restored,
            "warnings": self.warnings,
            "learned": learned,
        }


@contextmanager
def _importing(
    source: str, bank: str | None, project: str | None, *, dry_run: bool, as_json: bool
) -> Iterator[_Upload]:
    try:
        with connect(bank) as api, progress() as stage, naming(source):
            yield (upload := _Upload(api, stage, project, dry_run))
            summary = upload.finish()
    except KeyboardInterrupt:
        resuming = f" What was imported is kept, and importing {source} again goes on from there."
        say("Stopped." + ("" if dry_run else resuming), aside=True)
        raise Exit(INTERRUPTED) from None
    output.warn(summary["warnings"])
    show(summary, as_json, _print_summary)


def _awaited(api: Client, operation_id: str, advance: Advance) -> Json:
    total = 0
    while (operation := api.get(f"~/operations/{operation_id}"))["status"] in ("pending", "processing"):
        total = max(total, waiting := operation["result_metadata"]["passages_waiting"])
        advance(total - waiting, total)
        time.sleep(POLL_SECONDS)
    return dict(operation)


def _await_earlier_runs(api: Client, stage: Stage) -> None:
    """An import that was stopped leaves its last batch stored but not yet sifted."""
    for status in ("pending", "processing"):
        for operation in api.get("~/operations", status=status, type="batch_retain")["operations"]:
            _awaited(api, operation["id"], stage("Sifting"))


def _await_vectors(api: Client, stage: Stage) -> None:
    """Until their embeddings exist, recall finds the new memories by keyword only."""
    advance, total = stage("Indexing"), 0
    while (status := api.get("/v1/default/status"))["vectors_pending"] or status["encoder"]["status"] == "loading":
        total = max(total, waiting := status["vectors_pending"] or 0)
        advance(total - waiting, total)
        time.sleep(POLL_SECONDS)


def _memories(api: Client) -> Iterator[Json]:
    offset = 0
    while page := api.get("~/memories/list", limit=PAGE, offset=offset)["items"]:
        yield from page
        offset += len(page)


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
    _print_learned(summary["learned"])


def _print_learned(learned: list[Json]) -> None:
    if learned:
        these = "is the one thing" if len(learned) == 1 else f"are the {len(learned)} things"
        say()
        say((f"Here {these} that your agent should have known:", "bold"))
    for number, memory in enumerate(learned, 1):
        project = f"in {memory['project']}" if memory["project"] else "in every project"
        say(f"{number:>2}. {' '.join(memory['text'].split())}", indent=2)
        say((f"{project}; {memory['document_id']}, {output.when(memory['said_at'], day=True)}", "dim"), indent=6)
