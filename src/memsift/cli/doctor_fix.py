"""The questions of `hermes doctor --fix`."""

from collections.abc import Iterator
from pathlib import Path

import typer

from memsift.agents.hermes.doctor.fixing import Edit, Line, apply
from memsift.agents.hermes.doctor.form import untidiness
from memsift.agents.hermes.doctor.records import USER, MemoryFile
from memsift.cli import output
from memsift.cli.doctor_report import print_entry, print_proposal
from memsift.cli.output import Json, say
from memsift.client.requests import Client
from memsift.domain.time import system_clock
from memsift.text.hermes_memory import written_entries

ARCHIVE = "hermes-notes"
_QUESTIONS = {
    "remove": "Remove it?",
    "choose": "Remove this one?",
    "archive": "Move it to the bank?",
    "move": "Move it to USER.md?",
    "mask": "Rewrite it as shown?",
}


def offer_fixes(api: Client, home: Path, files: list[MemoryFile], report: Json) -> bool:
    """Ask everything first, and then change the files in one go. Returns whether any was changed."""
    accepted = list(_accepted(files, report))
    edits = [edit for edit, _ in accepted]
    for proposal in report["proposals"]:
        say()
        print_proposal(proposal)
        if typer.confirm(f"Add it to {proposal['file']}?"):
            edits.append(Edit("A proposal", add=(proposal["file"], proposal["text"])))
    untidy = [file.name for file in files if any(untidiness(file.text))]
    tidy = {name for name in untidy if typer.confirm(f"\nRewrite {name} in Hermes's format?")}
    if not edits and not tidy:
        say("\nNothing was changed.")
        return False
    # The bank first: if it cannot be reached, the notes are still in their file.
    if notes := [_note(entry) for _, entry in accepted if entry["action"] == "archive"]:
        api.post("~/memories", items=notes)
    outcome = apply(home, files, edits, tidy, system_clock().astimezone())
    say()
    output.warn(outcome.skipped)
    for path in outcome.written:
        say(f"Wrote {path}")
    for path in outcome.backups:
        say(f"Backup: {path}")
    if any(entry["action"] == "mask" for _, entry in accepted):
        say(
            ("The backup and Hermes's old sessions still contain the credential. Change it where it is used.", "yellow")
        )
    if outcome.written:
        say("Start a new session (/new): one that is running or resumed keeps the old entries in its prompt.")
    return bool(outcome.written)


def _accepted(files: list[MemoryFile], report: Json) -> Iterator[tuple[Edit, Json]]:
    lines: dict[tuple[str, int], Line] = {
        (file.name, index): (file.name, text) for file in files for index, text in enumerate(written_entries(file.text))
    }
    leaving = set()
    for file in files:
        for entry in report["files"][file.name]["entries"]:
            place, pair, action = (file.name, entry["index"]), (entry["pair_file"], entry["pair"]), entry["action"]
            if action == "keep" or (action == "choose" and pair in leaving):
                continue
            print_entry(file.name, entry, report)
            if (action == "edit" or entry["sentence"]) and not entry["edited"]:
                say("This one must be reworded by hand.")
            elif typer.confirm("Remove that sentence?" if entry["edited"] else _QUESTIONS[action]):
                leaving.add(place)
                added = {"mask": (file.name, entry["text"]), "move": (USER, lines[place][1])}.get(action)
                added = (file.name, entry["edited"]) if entry["edited"] else added
                yield Edit(f"{file.name} #{entry['index']}", lines[place], added, lines.get(pair)), entry


def _note(entry: Json) -> Json:
    """Stored with the entry's own date, so that an old note cannot supersede what was said since."""
    dates = {"timestamp": entry["written_at"] or entry["seen_at"] or "unset"}
    home = {"document_id": ARCHIVE, "update_mode": "append", "context": "a note from Hermes's memory files"}
    return {"content": entry["text"]} | home | dates
