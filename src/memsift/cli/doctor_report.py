"""The doctor's report, for people."""

from pathlib import Path

from memsift.cli import output
from memsift.cli.output import Json, counted, say

ADVICE = {
    "keep": "Keep it.",
    "remove": "Remove it.",
    "edit": "Reword it, and keep what else it says.",
    "choose": "Remove whichever of the two is wrong.",
    "archive": "Move it to the bank, where it can still be searched.",
    "move": "Move it to USER.md.",
    "mask": "Mask the credential, and change it wherever it is used.",
}


def print_report(home: Path, report: Json, *, fixing: bool) -> None:
    """While fixing, each entry is shown with its question instead."""
    say((str(home / "memories"), "dim"))
    for name, file in report["files"].items():
        flagged = [entry for entry in file["entries"] if entry["verdict"] != "keep" or entry["inside"] is not None]
        share = f" ({100 * file['used'] // file['limit']}%)" if file["limit"] else ""
        size = f"{file['used']:,} of {file['limit']:,} characters{share}"
        entries = counted(len(file["entries"]), "entry", "entries")
        say((f"\n{name}", "bold"), f"  {size}, {entries}, {len(flagged) or 'none'} to look at")
        for warning in file["warnings"]:
            say((warning, "yellow"), indent=2)
        for entry in [] if fixing else flagged:
            print_entry(name, entry, report)
    if report["proposals"] and not fixing:
        say(("\nOften recalled from the bank, and not in the files", "bold"))
        for proposal in report["proposals"]:
            print_proposal(proposal)
    for warning in report["warnings"]:
        say((f"\n{warning}", "yellow"))
    if not report["needs_attention"]:
        say("\nAll is well.")
    elif not fixing:
        say("\nNothing was changed. `memsift hermes doctor --fix` asks about each entry.")


def print_entry(name: str, entry: Json, report: Json) -> None:
    say()
    say((f"{entry['verdict']:<10}", "red"), (f"{name} #{entry['index']}{_dated(entry)}", "dim"), indent=2)
    _print_text(entry["text"], "bold")
    if entry["verdict"] != "keep":
        say(f"{entry['reason']} ", (ADVICE[entry["action"]], "cyan"), indent=4)
        if entry["sentence"]:
            _print_text(f"The sentence: {entry['sentence']}", "dim")
        if memory := entry["memory"]:
            _print_text(
                f"Memory {memory['id'][:8]}, {output.when(memory['said_at'], day=True)}: {memory['text']}", "dim"
            )
        if entry["pair"] is not None:
            pair = report["files"][entry["pair_file"]]["entries"][entry["pair"]]
            _print_text(f"Its pair, {entry['pair_file']} #{pair['index']}{_dated(pair)}: {pair['text']}", "dim")
    if entry["inside"] is not None:
        say(f"Hermes cannot replace or remove it, because all its text is also in #{entry['inside']}.", indent=4)


def print_proposal(proposal: Json) -> None:
    say((proposal["text"], "bold"), indent=2)
    say((f"for {proposal['file']}; recalled {proposal['recall_count']} times", "dim"), indent=4)


def _print_text(text: str, style: str) -> None:
    for line in text.splitlines():
        say((line, style), indent=4)


def _dated(entry: Json) -> str:
    if entry["written_at"]:
        return f", written {output.when(entry['written_at'], day=True)}"
    return f", there since {output.when(entry['seen_at'], day=True)}" if entry["seen_at"] else ""
