"""The doctor's report, for people."""

from pathlib import Path

from memsift.cli import output
from memsift.cli.output import counted, say
from memsift.domain.json import Json

MOST_LISTED = 12
ADVICE = {
    "keep": "Keep it.",
    "remove": "Remove it.",
    "edit": "Reword it, and keep what else it says.",
    "choose": "Remove whichever of the two is wrong.",
    "archive": "Move it to the bank, where it can still be searched.",
    "move": "Move it to USER.md.",
    "mask": "Mask the credential, and change it wherever it is used.",
}


def print_findings(report: Json, fixing: bool) -> None:
    """Only what needs attention. While fixing, each entry is shown with its question instead."""
    files, count = report["files"], 0
    if not files:
        say("No memory files were found. Name a file, an agent's home or a repository.")
        return
    for name, file in files.items():
        # A conflict is shown once, with its pair, and at the side that should change.
        flagged = [entry for entry in _flagged(file) if not _is_shown_with_pair(name, entry, report)]
        count += len(flagged) + len(file["warnings"])
        if file["warnings"] or (flagged and not fixing):
            say((short(name), "bold"), (f"  {', '.join(file['agents'])}", "dim"))
            _print_file(name, file, [] if fixing else flagged, report)
            say()
    agents = ", ".join(sorted({agent for file in files.values() for agent in file["agents"]}))
    say(f"Checked {counted(len(files), 'file')}{f' ({agents})' if agents else ''}: {count or 'nothing'} to look at.")
    if not count and len(files) <= MOST_LISTED:
        for name in files:
            say((short(name), "dim"), indent=2)
    _print_ending(report, "memsift doctor", fixing)


def print_profile(home: Path, report: Json, fixing: bool) -> None:
    """Both files of a Hermes profile, with their sizes."""
    say((str(home / "memories"), "dim"))
    for name, file in report["files"].items():
        flagged = _flagged(file)
        share = f" ({100 * file['used'] // file['limit']}%)" if file["limit"] else ""
        size = f"{file['used']:,} of {file['limit']:,} characters{share}"
        entries = counted(len(file["entries"]), "entry", "entries")
        say((f"\n{name}", "bold"), f"  {size}, {entries}, {len(flagged) or 'none'} to look at")
        _print_file(name, file, [] if fixing else flagged, report)
    _print_ending(report, "memsift hermes doctor", fixing)


def short(name: str) -> str:
    """A path from the current folder or from the home folder."""
    for folder, prefix in ((Path.cwd(), ""), (Path.home(), "~")):
        if Path(name).is_relative_to(folder) and folder != folder.parent:
            return str(prefix / Path(name).relative_to(folder))
    return name


def _flagged(file: Json) -> list[Json]:
    return [entry for entry in file["entries"] if entry["verdict"] != "keep" or entry["inside"] is not None]


def _is_shown_with_pair(name: str, entry: Json, report: Json) -> bool:
    if entry["verdict"] != "conflict" or entry["pair"] is None:
        return False
    pair, place = report["files"][entry["pair_file"]]["entries"][entry["pair"]], (name, entry["index"])
    is_later = entry["action"] == pair["action"] == "choose" and place > (entry["pair_file"], entry["pair"])
    return (pair["pair_file"], pair["pair"]) == place and (entry["action"] == "keep" or is_later)


def _print_file(name: str, file: Json, entries: list[Json], report: Json) -> None:
    for warning in file["warnings"]:
        say((warning, "yellow"), indent=2)
    for entry in entries:
        print_entry(name, entry, report)


def _print_ending(report: Json, command: str, fixing: bool) -> None:
    if report["proposals"] and not fixing:
        say(("\nOften recalled from the bank, and not in the files", "bold"))
        for proposal in report["proposals"]:
            print_proposal(proposal)
    for warning in report["warnings"]:
        say((f"\n{warning}", "yellow"))
    if not report["needs_attention"]:
        say("\nAll is well.")
    elif not fixing and any(_flagged(file) or "Hermes" in file["agents"] for file in report["files"].values()):
        say(f"\nNothing was changed. `{command} --fix` asks about each entry.")


def print_entry(name: str, entry: Json, report: Json) -> None:
    say()
    say((f"{entry['verdict']:<10}", "red"), (_place(name, entry), "dim"), indent=2)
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
            _print_text(f"Its pair, {_place(entry['pair_file'], pair)}: {pair['text']}", "dim")
    if entry["inside"] is not None:
        say(f"Hermes cannot replace or remove it, because all its text is also in #{entry['inside']}.", indent=4)


def print_proposal(proposal: Json) -> None:
    say((proposal["text"], "bold"), indent=2)
    say((f"for {short(proposal['file'])}; recalled {proposal['recall_count']} times", "dim"), indent=4)


def _print_text(text: str, style: str) -> None:
    for line in text.splitlines():
        say((line, style), indent=4)


def _place(name: str, entry: Json) -> str:
    if entry["line"]:
        return f"{short(name)}:{entry['line']}"
    place = f"{short(name)} #{entry['index']}"
    if entry["written_at"]:
        return f"{place}, written {output.when(entry['written_at'], day=True)}"
    return f"{place}, there since {output.when(entry['seen_at'], day=True)}" if entry["seen_at"] else place
