"""Editing an agent's JSON or TOML settings. Other settings stay, and the old file is backed up."""

import json
import shutil
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import json5
import tomlkit

from memsift.agents.common.files import write_text
from memsift.domain.errors import InvalidError

Config = MutableMapping[str, Any]


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    loads: Callable[[str], Any]
    dumps: Callable[[Any], str]


def _as_json(config: Config) -> str:
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"


JSON = Format("JSON", json.loads, _as_json)
JSON5 = Format("JSON5", json5.loads, _as_json)
TOML = Format("TOML", tomlkit.loads, tomlkit.dumps)


class ConfigFile:
    """A settings file. Edit `values`, then save. Read every file before saving any, so that a bad one stops all."""

    def __init__(self, path: Path, form: Format) -> None:
        self.path, self._format = path, form
        try:
            self._text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
            self.values: Config = self._parsed()
        except ValueError as error:
            raise InvalidError(f"{path} is not valid {form.name}, so it was left alone: {error}") from None
        if not isinstance(self.values, dict):
            raise InvalidError(f"{path} does not hold settings, so it was left alone")

    def section(self, *names: str) -> Config:
        """A nested table, which is added if it is missing."""
        found = self.values
        for name in names:
            if found.get(name) is None:
                found[name] = {}
            if not isinstance(found := found[name], dict):
                raise InvalidError(f"{self.path}: `{name}` must hold settings, so the file was left alone")
        return found

    def remove(self, *names: str) -> None:
        """Remove a nested setting, and the tables that this leaves empty."""
        *parents, name = names
        if self.get(*names) is not None:
            del (table := self.section(*parents))[name]
            if parents and not table:
                self.remove(*parents)

    def get(self, *names: str) -> Any:
        found: Any = self.values
        for name in names:
            found = found.get(name) if isinstance(found, dict) else None
        return found

    def save(self, now: datetime) -> Path | None:
        """Write the file if it changed, and return the backup if there was one to make."""
        if self.values == self._parsed():
            return None
        return replace_text(self.path, self._format.dumps(self.values), now)

    def _parsed(self) -> Any:
        return self._format.loads(self._text if self._text.strip() or self._format is TOML else "{}")


def replace_text(path: Path, text: str, now: datetime) -> Path | None:
    """Replace a file, keeping its mode, line ends and any link to it. Returns the backup, if it existed."""
    backup = _back_up(path, now) if path.exists() else None
    if backup and b"\r\n" in backup.read_bytes():
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    write_text(path.resolve(), text)
    if backup:
        shutil.copymode(backup, path)
    return backup


def _back_up(path: Path, now: datetime) -> Path:
    names = (f"{path.name}.bak.memsift-{now:%Y%m%d-%H%M%S}{f'-{number}' if number else ''}" for number in count())
    backup = next(found for found in map(path.with_name, names) if not found.exists())
    shutil.copy2(path, backup)
    return backup
