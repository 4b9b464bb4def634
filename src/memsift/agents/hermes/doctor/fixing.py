"""Applying the changes that the user agreed to, to the current contents of the files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from memsift.agents.hermes.doctor import files, form
from memsift.agents.hermes.doctor.records import MEMORY, USER, FileName, MemoryFile
from memsift.domain.errors import InvalidError
from memsift.text.hermes_memory import joined, written_entries

Line = tuple[FileName, str]
"""An entry, identified by its file and text, since its index may change while the user decides."""


@dataclass(frozen=True, slots=True)
class Edit:
    name: str
    """The entry's name in messages."""
    drop: Line | None = None
    add: Line | None = None
    relies_on: Line | None = None
    """The entry that makes the dropped one redundant."""


@dataclass(slots=True)
class FixResult:
    written: list[Path] = field(default_factory=list)
    backups: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def apply(
    home: Path, examined: Sequence[MemoryFile], edits: Sequence[Edit], tidy: set[FileName], now: datetime
) -> FixResult:
    """Apply the edits under Hermes's locks. Hermes waits for those with no timeout, so do not prompt in here."""
    paths, outcome = {file.name: files.path_of(home, file.name) for file in examined}, FixResult()
    limits = {file.name: file.limit for file in examined}
    try:
        with files.locked(paths[MEMORY]), files.locked(paths[USER]):
            texts = {name: files.read_text(path) for name, path in paths.items()}
            before = {name: written_entries(text) for name, text in texts.items()}
            after = {name: list(held) for name, held in before.items()}
            for edit in sorted(edits, key=lambda edit: edit.add is not None):  # Removals make room first.
                if obstacle := _obstacle(edit, before, after, limits):
                    outcome.skipped.append(f"{edit.name} was left as it is: {obstacle}")
                else:
                    _make(edit, after)
            # USER.md first, so that a crash leaves a moved entry in both files rather than in neither.
            for name in (name for name in (USER, MEMORY) if name in tidy or after[name] != before[name]):
                if texts[name]:
                    outcome.backups.append(files.back_up(paths[name], texts[name], now))
                files.replace(paths[name], joined(form.tidied(after[name])))
                outcome.written.append(paths[name])
    except OSError as error:
        raise InvalidError(f"cannot write in {paths[MEMORY].parent}: {error.strerror}") from None
    return outcome


def _obstacle(
    edit: Edit, before: dict[FileName, list[str]], after: dict[FileName, list[str]], limits: dict[FileName, int]
) -> str | None:
    if edit.drop and edit.drop[1] not in after[edit.drop[0]]:
        return "Hermes changed it meanwhile"
    if edit.relies_on and edit.relies_on[1] not in before[edit.relies_on[0]]:
        return "Hermes changed its pair meanwhile"
    # Any write by Hermes drops exact repeats, and the copy that is left must stay.
    if edit.drop and edit.relies_on == edit.drop and after[edit.drop[0]].count(edit.drop[1]) < 2:
        return "Hermes removed the repeat meanwhile"
    if edit.add and not _is_rewrite(edit):
        name, text = edit.add
        if len(joined(form.tidied([*after[name], text]))) > limits[name]:
            return f"{name} has no room for it"
    return None


def _make(edit: Edit, held: dict[FileName, list[str]]) -> None:
    place = None
    if edit.drop:
        name, text = edit.drop
        place = max(at for at, entry in enumerate(held[name]) if entry == text)  # Of exact repeats, the first stays.
        del held[name][place]
    if edit.add:
        name, text = edit.add
        held[name].insert(place if place is not None and _is_rewrite(edit) else len(held[name]), text)


def _is_rewrite(edit: Edit) -> bool:
    return bool(edit.drop and edit.add and edit.drop[0] == edit.add[0])
