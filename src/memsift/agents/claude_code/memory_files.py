"""Where Claude Code keeps its instructions and its auto memory, and how much of them it loads."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memsift.agents.common.files import read_json
from memsift.agents.doctor.files import existing, read_markdown, repository_of, truncated
from memsift.agents.doctor.markdown import COMMENT, FRONT_MATTER
from memsift.agents.doctor.records import MemoryFile
from memsift.text.markdown import lines

AGENT = "Claude Code"
INDEX_LINES, INDEX_CHARACTERS = 200, 25_000
DEEPEST_IMPORT = 4

_IMPORT = re.compile(r"`[^`]*`|(?<!\S)@((?:\\ |[^\s#])+)")
_PATHS = re.compile(r"^paths:.*(?:\n[ \t-].*)*", re.MULTILINE)


def default_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def is_home(folder: Path) -> bool:
    if folder.name.lstrip(".") == "claude":
        return folder.parent == Path.home() or not (repository_of(folder) or existing(folder.parent / "CLAUDE.md"))
    return any(folder.glob("projects/*/memory/MEMORY.md")) or (
        bool(existing(folder / ".claude.json")) and folder != Path.home()
    )


def home_files(home: Path) -> Iterator[MemoryFile]:
    """The user's own instructions, and the auto memory of every project."""
    yield from _instructions(existing(home / "CLAUDE.md"), home / "rules", "")
    for memory in sorted(home.glob("projects/*/memory")):
        yield from _auto_memory(memory, _project_folder(memory.parent.name, Path(home.anchor)) or memory)
    if isinstance(moved := read_json(home / "settings.json").get("autoMemoryDirectory"), str):
        yield from _auto_memory(Path(moved).expanduser(), Path(moved).expanduser())


def project_files(folders: Sequence[Path], home: Path) -> Iterator[MemoryFile]:
    """The files of a project's folders, of which the first is its top, and of the folders above."""
    for folder in (*reversed(folders[0].parents), *folders):
        is_users = folder == Path.home() or folder / ".claude" == home
        shared = [] if is_users else [folder / ".claude" / "CLAUDE.md"]
        paths = existing(folder / "CLAUDE.md", *shared, folder / "CLAUDE.local.md")
        if not paths and folder in folders:
            paths = existing(folder / "AGENTS.md")
        yield from _instructions(paths, None if is_users else folder / ".claude" / "rules", str(folder))
    yield from _auto_memory(home / "projects" / _slug(folders[0]) / "memory", folders[0])


def _instructions(paths: Sequence[Path], rules: Path | None, scope: str) -> Iterator[MemoryFile]:
    seen: set[Path] = set()
    for path in (*paths, *existing(*sorted(rules.rglob("*.md") if rules else ()))):
        file = read_markdown(path, AGENT, scope)
        if (front := FRONT_MATTER.match(file.text)) and (patterns := _PATHS.search(front[0].removesuffix("---"))):
            file = replace(file, scope=os.path.join(scope, " ".join(patterns[0].split())))  # noqa: PTH118
        yield from _with_imports(file, seen, DEEPEST_IMPORT)


def _with_imports(file: MemoryFile, seen: set[Path], depth: int) -> Iterator[MemoryFile]:
    """The file and the Markdown that it imports. Imported code and data are not memory."""
    yield file
    seen.add(Path(file.name).resolve())
    text = COMMENT.sub("", file.text)
    prose = (text[line.start : line.end] for line in lines(text) if line.kind != "code" and depth)
    for name in (name for words in prose for name in _IMPORT.findall(words)):
        name = os.path.expanduser(name.replace("\\ ", " ").rstrip(".,;:)"))  # noqa: PTH111 - Path's raises for ~nobody.
        path = Path(os.path.normpath(Path(file.name).parent / name))
        if (
            path.suffix.lower() in (".md", ".mdc", ".markdown", ".txt")
            and existing(path)
            and path.resolve() not in seen
        ):
            yield from _with_imports(read_markdown(path, AGENT, file.scope), seen, depth - 1)


def _auto_memory(folder: Path, scope: Path) -> Iterator[MemoryFile]:
    for path in existing(*sorted(folder.glob("*.md"))):
        if path.name == "MEMORY.md":
            yield _as_index(read_markdown(path, AGENT, scope))
        else:
            yield read_markdown(path, AGENT, scope, "on_demand")


def _as_index(file: MemoryFile) -> MemoryFile:
    """Claude Code leaves out front matter and comments, and then cuts MEMORY.md at the end of a line."""
    body = FRONT_MATTER.sub("", file.text).strip()
    start = file.text.rfind(body)
    comments = {at for match in COMMENT.finditer(body) for at in range(match.start(), match.end() + 1)}
    rows = [row for row in re.finditer(r"^.*$", body, re.MULTILINE) if row.start() not in comments]
    size = -1
    for count, row in enumerate(rows, 1):
        size += len(row[0]) + 1
        if count > INDEX_LINES or size > INDEX_CHARACTERS:
            why = f"it loads the first {INDEX_LINES} lines or {INDEX_CHARACTERS:,} characters. Shorten it."
            file = truncated(file, start + row.start(), len(file.text), why)
            break
    if len(body) / INDEX_CHARACTERS > len(rows) / INDEX_LINES:
        return replace(file, used=len(body), limit=INDEX_CHARACTERS)
    return replace(file, used=len(rows), limit=INDEX_LINES, unit="lines")


def _slug(folder: Path) -> str:
    """The name under which Claude Code keeps a project's data."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def _project_folder(slug: str, folder: Path) -> Path | None:
    """A slug has lost its path's punctuation, so the folder is looked for on disk, from `folder` down."""
    if _slug(folder) == slug:
        return folder
    with suppress(OSError):
        for child in folder.iterdir():
            if f"{slug}-".startswith(f"{_slug(child)}-") and (found := _project_folder(slug, child)):
                return found
    return None
