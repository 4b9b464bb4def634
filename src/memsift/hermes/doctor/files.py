"""Reading, locking and writing a profile's memory files, by the protocol that Hermes follows."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.hermes.doctor.records import LONGEST_FILE, MEMORY, USER, FileName, MemoryFile
from memsift.hermes.home import read_config

_SETTINGS = {
    MEMORY: ("memory_char_limit", 2200, "memory_enabled"),
    USER: ("user_char_limit", 1375, "user_profile_enabled"),
}


def path_of(home: Path, name: FileName) -> Path:
    return home / "memories" / name


def read_files(home: Path) -> list[MemoryFile]:
    """Both files, with the limits in config.yaml. One that is absent is empty."""
    if not any((home / name).exists() for name in ("memories", "config.yaml", "state.db", ".env")):
        raise InvalidError(f"{home} is not a Hermes home; name the folder that holds `memories` and config.yaml")
    config = read_config(home).get("memory") or {}
    if not isinstance(config, dict):
        raise InvalidError(f"{home / 'config.yaml'}: `memory` must hold settings as `name: value` lines")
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
    """Hermes's own lock. The `filelock` package is no use here, because the lock file must never be deleted."""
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
    """Named so that no two are the same, and readable by its owner alone."""
    return _new_file(path.parent, f"{path.name}.{now:%Y%m%dT%H%M%S}.", ".bak", text)


def replace(path: Path, text: str) -> None:
    """In one step, since Hermes reads with no lock. A symbolic link stays one."""
    target = path.resolve()
    _new_file(target.parent, ".memsift.", ".tmp", text).replace(target)


def _new_file(folder: Path, prefix: str, suffix: str, text: str) -> Path:
    descriptor, name = tempfile.mkstemp(suffix, prefix, folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
    except OSError:
        Path(name).unlink()
        raise
    return Path(name)


def _limit(config: dict[str, Any], key: str, usual: int) -> int:
    limit = str(usual if config.get(key) is None else config[key]).strip()
    if not (limit.isdecimal() and len(limit) < 10):
        raise InvalidError(f"config.yaml: memory.{key} must be a whole number, such as {usual}")
    return int(limit)
