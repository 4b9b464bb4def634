"""Reading the files themselves, to see whether words are still in them."""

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
"""The store is full of vectors and ids, among which a few letters or digits turn up by chance."""


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def is_part_of(store: Path | None, path: Path) -> bool:
    return store is not None and str(path) in (f"{store}", f"{store}-wal", f"{store}-shm")


def files_holding(paths: Sequence[Path], texts: Iterable[str], store: Path | None) -> list[Path]:
    """Another process does the reading: closing a file here would drop the locks that SQLite holds on it."""
    patterns = {spelling.encode().lower() for spelling in _spellings(list(texts)) if spelling}
    telling = {pattern for pattern in patterns if not _BY_CHANCE.fullmatch(pattern)}
    request = {str(path): [*map(bytes.hex, telling if is_part_of(store, path) else patterns)] for path in paths}
    command = [sys.executable, "-I", str(_SCANNER)]
    reply = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, check=True)
    return [Path(path) for path in json.loads(reply.stdout)]


def _spellings(texts: list[str]) -> set[str]:
    plain = {*texts, *map(fold, texts)}
    if chinese := list(filter(has_han, plain)):
        plain.update(map(opencc.OpenCC("s2t").convert, chinese))
    cased = {each for text in plain for each in (text, text.upper(), text.title(), text.capitalize())}
    return cased | {json.dumps(text)[1:-1] for text in cased}
