"""Reading, locking and writing a profile's memory files, by the protocol that Hermes follows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from memsift.agents.common.files import write_text
from memsift.agents.hermes.doctor.records import LONGEST_FILE, MEMORY, USER, FileName, MemoryFile
from memsift.agents.hermes.home import memory_settings, read_config
from memsift.domain.errors import InvalidError, TooLargeError

_SETTINGS = {
    MEMORY: ("memory_char_limit", 2200, "memory_enabled"),
    USER: ("user_char_limit", 1375, "user_profile_enabled"),
}


def path_of(home: Path, name: FileName) -> Path:
    return home / "memories" / name


def read_files(home: Path) -> list[MemoryFile]:
    """Read both memory files, with their limits from config.yaml. A missing file is empty."""
    if not any((home / name).exists() for name in ("memories", "config.yaml", "state.db", ".env")):
        raise InvalidError(f"{home} is not a Hermes home; name the folder that holds `memories` and config.yaml")
    config = memory_settings(home, read_config(home))
    return [
        MemoryFile(name, read_text(path_of(home, name)), _limit(config, key, usual), bool(config.get(switch, True)))
        for name, (key, usual, switch) in _SETTINGS.items()
    ]


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            text = file.read(LONGEST_FILE + 1)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 with no byte-order mark decodes as UTF-8 with a NUL after each letter.
        raise InvalidError(f"{path} is not UTF-8 text, so Hermes cannot load it either; save it as UTF-8")
    if len(text) > LONGEST_FILE:
        raise TooLargeError(f"{path} is longer than {LONGEST_FILE:,} characters, which is the most the doctor reads")
    return text


@contextmanager
def locked(path: Path) -> Iterator[None]:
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


def back_up(path: Path, text: str, now: datetime) -> Path:
    backup = path.with_name(f"{path.name}.{now:%Y%m%dT%H%M%S.%f}.bak")
    write_text(backup, text)
    return backup


def replace(path: Path, text: str) -> None:
    """Replace a file atomically, since Hermes reads without a lock. A symbolic link is preserved."""
    write_text(path.resolve(), text)


def _limit(config: dict[str, Any], key: str, usual: int) -> int:
    limit = str(usual if config.get(key) is None else config[key]).strip()
    if not (limit.isdecimal() and len(limit) < 10):
        raise InvalidError(f"config.yaml: memory.{key} must be a whole number, such as {usual}")
    return int(limit)
