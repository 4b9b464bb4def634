"""Scanning files for the bytes of erased text."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import opencc

from memsift.text.normalize import fold, has_han

_SCANNER = Path(__file__).with_name("scanner.py")
_BY_CHANCE = re.compile(rb"(?s).{,5}|[-0-9a-f]{,8}")
"""Patterns so short that they occur by chance among the store's vectors and ids."""


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def is_part_of(store: Path | None, path: Path) -> bool:
    return store is not None and str(path) in (f"{store}", f"{store}-wal", f"{store}-shm")


def files_holding(paths: Sequence[Path], texts: Iterable[str], store: Path | None) -> list[Path]:
    """The files that contain any of the texts. A subprocess reads them: closing one here would drop SQLite's locks."""
    patterns = {spelling.encode().lower() for spelling in _spellings(list(texts)) if spelling}
    distinctive = {pattern for pattern in patterns if not _BY_CHANCE.fullmatch(pattern)}
    request = {str(path): [*map(bytes.hex, distinctive if is_part_of(store, path) else patterns)] for path in paths}
    command = [sys.executable, "-I", str(_SCANNER)]
    reply = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, check=True)
    return [Path(path) for path in json.loads(reply.stdout)]


def _spellings(texts: list[str]) -> set[str]:
    plain = {*texts, *map(fold, texts)}
    if chinese := list(filter(has_han, plain)):
        plain.update(map(opencc.OpenCC("s2t").convert, chinese))
    cased = {each for text in plain for each in (text, text.upper(), text.title(), text.capitalize())}
    return cased | {json.dumps(text)[1:-1] for text in cased}
