"""Where OpenClaw keeps its workspace files, and how much of them it loads."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import json_repair

from memsift.agents.doctor.files import existing, read_markdown, truncated
from memsift.agents.doctor.records import MemoryFile

AGENT = "OpenClaw"
NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md")
"""In the order in which they draw on the total."""
FILE_CHARACTERS, USER_CHARACTERS, TOTAL_CHARACTERS = 20_000, 4000, 60_000
HEAD, TAIL = 0.75, 0.25
AGENTS_HEAD, AGENTS_TAIL = 0.45, 0.15  # The rest of the limit goes to a digest of its rules.
NOTICE = 110  # About the length of the notice that stands for what was cut.


def default_home() -> Path:
    if state := os.environ.get("OPENCLAW_STATE_DIR"):
        return Path(state).expanduser()
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    name = ".openclaw" if profile == "default" else f".openclaw-{profile}"
    return Path(os.environ.get("OPENCLAW_HOME") or "~", name).expanduser()


def is_home(folder: Path) -> bool:
    """Whether the folder is OpenClaw's home or a workspace."""
    return bool(existing(folder / "openclaw.json")) or _is_workspace(folder) or _is_workspace(folder / "workspace")


def home_files(home: Path) -> Iterator[MemoryFile]:
    """The files of each workspace. Those after the first belong to other personas, so each is a scope of its own."""
    if _is_workspace(home):
        yield from _workspace_files(home, _section(_agents(home.parent), "defaults"), "")
        return
    agents = _agents(home)
    defaults, entries = _section(agents, "defaults"), _section(agents, "entries")
    moved = os.environ.get("OPENCLAW_WORKSPACE_DIR") if home == default_home() else None
    main = Path(str(defaults.get("workspace") or moved or home / "workspace")).expanduser()
    workspaces = {main: defaults}
    for name in entries:
        own = _section(entries, name)
        usual = main / name if defaults.get("workspace") else home / f"workspace-{name}"
        workspace = Path(str(own.get("workspace") or (usual if len(entries) > 1 else main))).expanduser()
        workspaces[workspace] = defaults | own
    for workspace, settings in workspaces.items():
        yield from _workspace_files(workspace, settings, "" if workspace == main else str(workspace))


def _is_workspace(folder: Path) -> bool:
    own = existing(folder / "SOUL.md", folder / "IDENTITY.md")
    return bool(own or (folder.name.startswith("workspace") and existing(folder / "MEMORY.md", folder / "USER.md")))


def _workspace_files(workspace: Path, settings: dict[str, Any], scope: str) -> Iterator[MemoryFile]:
    each = _number(settings, "bootstrapMaxChars", FILE_CHARACTERS)
    left = _number(settings, "bootstrapTotalMaxChars", TOTAL_CHARACTERS)
    for path in existing(*(workspace / name for name in NAMES)):
        file = read_markdown(path, AGENT, scope, "log" if path.name == "BOOTSTRAP.md" else "always")
        limit, size = min(each, left, USER_CHARACTERS if path.name == "USER.md" else each), len(file.text.rstrip())
        left -= min(size, limit)
        file = replace(file, used=size, limit=limit)
        yield _cut(file, size, limit) if size > limit else file
    yield from (read_markdown(path, AGENT, scope, "on_demand") for path in existing(workspace / "TOOLS.md"))
    yield from (read_markdown(path, AGENT, scope, "log") for path in existing(*sorted(workspace.glob("memory/*.md"))))


def _cut(file: MemoryFile, size: int, limit: int) -> MemoryFile:
    """OpenClaw keeps the start and the end of a long file."""
    why = f"it loads {limit:,} characters, from the start and the end"
    if Path(file.name).name == "AGENTS.md":
        start, end = int(limit * AGENTS_HEAD), size - int(limit * AGENTS_TAIL)
        return truncated(file, start, end, f"{why}, and between them only a digest of some rules. Shorten it.")
    room = max(limit - NOTICE, 0)
    return truncated(file, int(room * HEAD), size - int(room * TAIL), f"{why}. Shorten it.")


def _agents(home: Path) -> dict[str, Any]:
    named = os.environ.get("OPENCLAW_CONFIG_PATH") if home == default_home() else None
    try:
        # The file is JSON5, whose comments, bare keys and trailing commas this parser accepts.
        config = json_repair.loads(Path(named or home / "openclaw.json").expanduser().read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return _section(config, "agents")


def _section(config: object, name: str) -> dict[str, Any]:
    section = config.get(name) if isinstance(config, dict) else None
    return section if isinstance(section, dict) else {}


def _number(settings: dict[str, Any], name: str, usual: int) -> int:
    value = settings.get(name)
    return int(value) if isinstance(value, int | float) and value > 0 else usual
