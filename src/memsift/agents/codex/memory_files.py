"""Where Codex keeps its instructions, and how much of them it loads."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from memsift.agents.doctor.files import existing, read_markdown, repository_of, truncated
from memsift.agents.doctor.records import MemoryFile

AGENT = "Codex"
NAMES = ("AGENTS.override.md", "AGENTS.md")
PROJECT_BYTES = 32 * 1024


def default_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def is_home(folder: Path) -> bool:
    has_state = existing(folder / "config.toml") and (existing(folder / "auth.json") or (folder / "sessions").is_dir())
    return bool(has_state) or (folder.name.lstrip(".") == "codex" and not repository_of(folder))


def home_files(home: Path) -> Iterator[MemoryFile]:
    """The user's own instructions, which load whole."""
    yield from _first_of(existing(*(home / name for name in NAMES)), "")


def project_files(folders: Sequence[Path], home: Path) -> Iterator[MemoryFile]:
    """The files of a project's folders, parents first. Those from its top down to any folder share one limit."""
    config = _config(home) | _config(folders[0] / ".codex")
    limit = given if isinstance(given := config.get("project_doc_max_bytes"), int) and given >= 0 else PROJECT_BYTES
    fallbacks = given if isinstance(given := config.get("project_doc_fallback_filenames"), list) else []
    left: dict[Path, int] = {}
    for folder in folders:
        room = left[folder] = left.get(folder.parent, limit)
        for file in _first_of(existing(*(folder / str(name) for name in (*NAMES, *fallbacks))), str(folder)):
            if not file.agents:
                yield file
                continue
            data = file.text.encode()
            left[folder] = max(room - len(data), 0)
            shared = ", with the files in the folders above" if room < limit else ""
            why = f"it loads {limit:,} bytes{shared}. Shorten it, or raise project_doc_max_bytes."
            loaded = len(data[:room].decode(errors="ignore"))
            yield truncated(replace(file, used=len(data), limit=room, unit="bytes"), loaded, len(file.text), why)


def _first_of(paths: Sequence[Path], scope: str) -> Iterator[MemoryFile]:
    """Codex reads one file in a folder. The others are overridden on purpose, so each is a scope of its own."""
    yield from (read_markdown(path, AGENT, scope) for path in paths[:1])
    yield from (read_markdown(path, None, path) for path in paths[1:])


def _config(folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((folder / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
