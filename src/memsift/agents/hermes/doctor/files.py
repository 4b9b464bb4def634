"""Reading and editing a profile's memory files, by the protocol that Hermes follows."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from memsift.agents.common.files import write_text
from memsift.agents.doctor.files import read_text
from memsift.agents.doctor.fixing import FixResult, back_up
from memsift.agents.doctor.records import MemoryFile
from memsift.agents.hermes.doctor.format import MEMORY, USER, tidied
from memsift.agents.hermes.home import memory_settings, read_config
from memsift.domain.errors import InvalidError
from memsift.text.hermes_memory import joined, written_entries

AGENT = "Hermes"
_SETTINGS = {
    MEMORY: ("memory_char_limit", 2200, "memory_enabled"),
    USER: ("user_char_limit", 1375, "user_profile_enabled"),
}

Line = tuple[str, str]
"""An entry, identified by its file and text, since its index may change while the user decides."""


@dataclass(frozen=True, slots=True)
class Edit:
    name: str
    """The entry's name in messages."""
    drop: Line | None = None
    add: Line | None = None
    relies_on: Line | None = None
    """The entry that makes the dropped one redundant."""

    @property
    def file(self) -> str | None:
        return next((line[0] for line in (self.drop, self.add) if line), None)


def read_files(home: Path) -> list[MemoryFile]:
    """Read MEMORY.md and USER.md, in that order, with their limits from config.yaml. A missing file is empty."""
    if not any((home / name).exists() for name in ("memories", "config.yaml", "state.db", ".env")):
        raise InvalidError(f"{home} is not a Hermes home; name the folder that holds `memories` and config.yaml")
    config = memory_settings(home, read_config(home))
    return [
        MemoryFile(
            name,
            _read(home / "memories" / name),
            _limit(config, key, usual),
            bool(config.get(switch, True)),
            format="hermes",
            agents=(AGENT,),
        )
        for name, (key, usual, switch) in _SETTINGS.items()
    ]


def apply(
    home: Path, examined: Sequence[MemoryFile], edits: Sequence[Edit], tidy: set[str], backups: Path, now: datetime
) -> FixResult:
    """Apply the edits under Hermes's locks. Hermes waits for those with no timeout, so do not prompt in here."""
    paths, outcome = {file.name: home / "memories" / Path(file.name).name for file in examined}, FixResult()
    limits = {file.name: file.limit or 0 for file in examined}
    memory, user = paths
    try:
        with _locked(paths[memory]), _locked(paths[user]):
            texts = {name: _read(path) for name, path in paths.items()}
            before = {name: written_entries(text) for name, text in texts.items()}
            after = {name: list(held) for name, held in before.items()}
            for edit in sorted(edits, key=lambda edit: edit.add is not None):  # Removals make room first.
                if obstacle := _obstacle(edit, before, after, limits):
                    outcome.skipped.append(f"{edit.name} was left as it is: {obstacle}")
                else:
                    _make(edit, after)
            # USER.md first, so that a crash leaves a moved entry in both files rather than in neither.
            for name in (name for name in (user, memory) if name in tidy or after[name] != before[name]):
                if texts[name]:
                    outcome.backups.append(back_up(paths[name], texts[name], [paths[name].parent, backups], now))
                replace(paths[name], joined(tidied(after[name])))
                outcome.written.append(paths[name])
    except OSError as error:
        raise InvalidError(f"cannot write in {paths[memory].parent}: {error.strerror}") from None
    return outcome


def _obstacle(
    edit: Edit, before: dict[str, list[str]], after: dict[str, list[str]], limits: dict[str, int]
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
        if len(joined(tidied([*after[name], text]))) > limits[name]:
            return f"{name} has no room for it"
    return None


def _make(edit: Edit, held: dict[str, list[str]]) -> None:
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


def _read(path: Path) -> str:
    return read_text(path) if path.exists() else ""


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Take Hermes's own lock on a file. `filelock` cannot be used, because the lock file must never be deleted."""
    path.parent.mkdir(exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("a") as lock:
        if sys.platform == "win32":
            import msvcrt

            lock.seek(0)
            msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def replace(path: Path, text: str) -> None:
    """Replace a file atomically, since Hermes reads without a lock. A symbolic link is preserved."""
    write_text(path.resolve(), text)


def _limit(config: dict[str, Any], key: str, usual: int) -> int:
    limit = str(usual if config.get(key) is None else config[key]).strip()
    if not (limit.isdecimal() and len(limit) < 10):
        raise InvalidError(f"config.yaml: memory.{key} must be a whole number, such as {usual}")
    return int(limit)
