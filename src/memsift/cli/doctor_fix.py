"""The questions of the doctor's `--fix`."""

from collections.abc import Iterator
from difflib import ndiff
from pathlib import Path

import typer

from memsift.agents.doctor.fixing import FixResult, LineChange, apply_changes, lines_of, without_sentence
from memsift.agents.doctor.markdown import masked, masker_for
from memsift.agents.doctor.records import MemoryFile
from memsift.agents.hermes.doctor.files import Edit, apply
from memsift.agents.hermes.doctor.format import MEMORY, USER, profiles, untidiness
from memsift.cli import output
from memsift.cli.doctor_report import print_entry, print_proposal, short
from memsift.cli.output import say
from memsift.client.requests import Client
from memsift.domain.json import Json
from memsift.domain.time import system_clock
from memsift.settings import Settings
from memsift.text.hermes_memory import written_entries
from memsift.text.secrets import MASK

ARCHIVE = "hermes-notes"
BACKUPS = "doctor-backups"
_QUESTIONS = {
    "remove": "Remove it?",
    "choose": "Remove this one?",
    "archive": "Move it to the bank?",
    "move": "Move it to USER.md?",
    "mask": "Rewrite it as shown?",
}


def offer_fixes(api: Client, files: list[MemoryFile], report: Json, hermes_home: Path | None) -> bool:
    """Ask everything first, and then change the files in one go. Returns whether any was changed."""
    accepted = list(_accepted(files, report))
    edits = [(edit, entry) for edit, entry in accepted if isinstance(edit, Edit)]
    changes = [change for change, _ in accepted if isinstance(change, LineChange)]
    additions = []
    for proposal in report["proposals"]:
        say()
        print_proposal(proposal)
        if typer.confirm(f"Add it to {short(proposal['file'])}?"):
            additions.append(Edit("A proposal", add=(proposal["file"], proposal["text"])))
    untidy = [file.name for file in files if file.format == "hermes" and any(untidiness(file.text))]
    tidy = {name for name in untidy if typer.confirm(f"\nRewrite {short(name)} in Hermes's format?")}
    if not (accepted or additions or tidy):
        say("\nNothing was changed.")
        return False
    # The bank first: if it cannot be reached, the notes are still in their file.
    if notes := [_note(entry) for _, entry in edits if entry["action"] == "archive"]:
        api.post("~/memories", items=notes)
    backups, now = Settings.load().home / BACKUPS, system_clock().astimezone()
    results = [apply_changes(files, changes, backups, now)]
    for home, own in profiles(files).items():
        names = {file.name for file in own}
        ours = [edit for edit in (*(edit for edit, _ in edits), *additions) if edit.file in names]
        if ours or names & tidy:
            results.append(apply(hermes_home or home, own, ours, tidy, backups, now))
    return _print_results(results, has_masked=any(entry["action"] == "mask" for _, entry in accepted))


def _print_results(results: list[FixResult], *, has_masked: bool) -> bool:
    say()
    for result in results:
        output.warn(result.skipped)
        for path in result.written:
            say(f"Wrote {path}")
        for path in result.backups:
            say(f"Backup: {path}")
    if not any(result.written for result in results):
        return False
    if has_masked:
        say(
            (
                "The backup, old sessions and any commits still hold the credential. Change it where it is used.",
                "yellow",
            )
        )
    say("Start a new session: one that is running or resumed keeps the old entries in its prompt.")
    return True


def _accepted(files: list[MemoryFile], report: Json) -> Iterator[tuple[Edit | LineChange, Json]]:
    named, masker, leaving = {file.name: file for file in files}, masker_for(files), set()
    for file in files:
        shown = masked(file.text, masker)
        for entry in report["files"][file.name]["entries"]:
            pair, action = (entry["pair_file"], entry["pair"]), entry["action"]
            if action == "keep" or (action == "choose" and pair in leaving):
                continue
            print_entry(file.name, entry, report)
            fix = None
            if entry["edited"] or not (action == "edit" or entry["sentence"]):
                fix = _edit(file, entry, named) if file.format == "hermes" else _change(file, shown, entry)
            if fix is None:
                say("This one must be reworded by hand.")
                continue
            if isinstance(fix, LineChange):
                _print_diff(lines_of(shown, fix.first, fix.last), fix.text, is_secret=action == "mask")
            if typer.confirm("Remove that sentence?" if entry["edited"] else _QUESTIONS[action]):
                leaving.add((file.name, entry["index"]))
                yield fix, entry


def _edit(file: MemoryFile, entry: Json, files: dict[str, MemoryFile]) -> Edit:
    text, other, pair = written_entries(file.text)[entry["index"]], files.get(entry["pair_file"]), None
    if other and other.format == "hermes":
        pair = other.name, written_entries(other.text)[entry["pair"]]
    additions = {"mask": (file.name, entry["text"]), "move": (file.name.removesuffix(MEMORY) + USER, text)}
    added = (file.name, entry["edited"]) if entry["edited"] else additions.get(entry["action"])
    return Edit(f"{short(file.name)} #{entry['index']}", (file.name, text), added, pair)


def _change(file: MemoryFile, masked_text: str, entry: Json) -> LineChange | None:
    first, last = entry["line"], entry["last_line"]
    text: str | None = lines_of(masked_text, first, last) if entry["action"] == "mask" else ""
    if entry["edited"]:
        text = without_sentence(lines_of(file.text, first, last), entry["sentence"])
    return None if text is None else LineChange(file.name, first, last, text, entry["pair_file"])


def _print_diff(before: str, after: str, *, is_secret: bool) -> None:
    """`before` is masked. Stars stand for a secret that is still in the file."""
    before = before.replace(MASK, "********") if is_secret else before
    for line in ndiff(before.splitlines(), after.splitlines()):
        if style := {"-": "red", "+": "green", " ": "dim"}.get(line[0]):
            say((line, style), indent=4)


def _note(entry: Json) -> Json:
    """Stored with the entry's own date, so that an old note cannot supersede what was said since."""
    dates = {"timestamp": entry["written_at"] or entry["seen_at"] or "unset"}
    home = {"document_id": ARCHIVE, "update_mode": "append", "context": "a note from Hermes's memory files"}
    return {"content": entry["text"]} | home | dates
