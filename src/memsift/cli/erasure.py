"""The `erase` command, which shows what it would remove and asks first, and `vacuum`."""

from typing import Annotated

from typer import BadParameter, Option, Typer

from memsift.cli import output
from memsift.cli.client import connect
from memsift.cli.options import AsJson, Bank, DryRun, Queries, Verify, Yes
from memsift.cli.output import counted, say, show
from memsift.cli.verification import conclude
from memsift.domain.json import Json

commands = Typer()


@commands.command()
def erase(
    text: Annotated[
        str | None, Option(help="Erase every sentence that contains these words; - reads them from standard input.")
    ] = None,
    memory: Annotated[
        str | None, Option(metavar="ID", help="Erase a memory, and the sentences that it came from.")
    ] = None,
    document: Annotated[
        str | None, Option(metavar="ID", help="Erase a document, and the facts with no other source.")
    ] = None,
    look_alikes: Annotated[
        bool, Option("--look-alikes", help="Also erase longer words that contain the text.")
    ] = False,
    also: Annotated[list[str] | None, Option(help="A look-alike (partial match) to erase too. Repeatable.")] = None,
    purge_backups: Annotated[
        bool, Option("--purge-backups", help="Also delete every backup in the backup folder.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    query: Queries = None,
    verify: Verify = True,
    bank: Bank = None,
    as_json: AsJson = False,
) -> None:
    """Permanently remove text from memories, sources and history, and say where copies may remain."""
    if sum(each is not None for each in (text, memory, document)) != 1:
        raise BadParameter("give exactly one of --text, --memory and --document")
    text = text and output.read_input(text).strip()
    target = {"text": text, "memory_id": memory, "document_id": document, "look_alikes": look_alikes, "also": also}
    with connect(bank) as api:
        preview = api.erase(**target, preview=True)
        if dry_run:
            show(preview, as_json, _print_preview)
            return
        if not yes and (ticked := _confirmed_look_alikes(preview)):
            target["also"] = [*(also or []), *ticked]
            preview = api.erase(**target, preview=True)
        if (preview["matched"] or purge_backups) and not yes:
            _print_preview(preview, aside=as_json)
            purge = ", and delete every backup" if purge_backups else ""
            output.confirm(f"Erase this permanently{purge}? It cannot be undone.", yes=yes)
        receipt = api.erase(**target, confirm=True, purge_backups=purge_backups)
        gone = [text] if text else None
        conclude(api, receipt, as_json, _print_receipt, verify=verify and receipt["matched"], queries=query, gone=gone)


@commands.command()
def vacuum(yes: Yes = False, as_json: AsJson = False) -> None:
    """Rewrite the tables at MEMSIFT_DATABASE_URL, so that their files hold no erased text. Every bank waits."""
    from memsift.curate.erasure.vacuum import vacuum as rewrite  # Only now: the other commands need none of it.
    from memsift.settings import Settings

    output.confirm("Every bank's reads and writes wait while a table is rewritten. Go on?", yes=yes)
    show({"out_of_reach": rewrite(Settings.load())}, as_json, _print_vacuumed)


def _confirmed_look_alikes(preview: Json) -> list[str]:
    found = preview["look_alike_sentences"]
    return [words for words in found if output.agrees(f"Also erase '{words}' ({_example(found[words])})?")]


def _example(sentences: list[str]) -> str:
    return max(sentences, key=len)[:80] + (f"; {len(sentences)} places" if sentences[1:] else "")


def _print_preview(preview: Json, *, aside: bool = False) -> None:
    if not preview["matched"]:
        say("Nothing in the bank matches.", aside=aside)
    lists = {
        counted(len(preview["memory_ids"]), "memory", "memories"): [
            f"{m['text']}  ({m['id']})" for m in preview["memories"]
        ],
        counted(preview["sentence_count"], "source sentence"): preview["sentences"],
        "Chunks that keep their other sentences": preview["shortened_ids"],
        "Look-alikes, which stay unless you name them with --also": [
            f"{words}  ({_example(found)})" for words, found in preview["look_alike_sentences"].items()
        ],
    }
    for title, lines in lists.items():
        if lines:
            say((title, "bold"), aside=aside)
        for line in lines:
            say(line, indent=2, aside=aside)


def _print_receipt(receipt: Json) -> None:
    if receipt["matched"]:
        rows = ", ".join(f"{count} in {table}" for table, count in receipt["rows"].items())
        memories = counted(len(receipt["memory_ids"]), "memory", "memories")
        say(("Erased ", "bold"), f"{memories} and {counted(receipt['sentence_count'], 'sentence')}; rows: {rows}.")
    else:
        say("Nothing in the bank matches, so nothing was erased. If a backup contains it, a restore will erase it.")
    if receipt["look_alike_count"]:
        say(f"Left alone: {counted(receipt['look_alike_count'], 'look-alike')}; --dry-run lists them.")
    found = f"the words are still in {', '.join(receipt['still_in'])}, perhaps for a look-alike, another fact or bank"
    outcome = found if receipt["still_in"] else "none contains the words"
    say(f"Scanned {counted(len(receipt['scanned']), 'file')}: {outcome}.")
    if receipt["purged"]:
        say(f"Deleted {counted(len(receipt['purged']), 'backup')}.")
    _print_out_of_reach(receipt)


def _print_vacuumed(report: Json) -> None:
    say("The tables and their indexes are rewritten.")
    _print_out_of_reach(report)


def _print_out_of_reach(report: Json) -> None:
    say(("Out of memsift's reach", "bold"))
    for place in report["out_of_reach"]:
        say(place, indent=2)
