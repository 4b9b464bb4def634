"""Finding the memory files of every agent: in their homes, in a repository, or at the paths that the user names."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memsift.agents.claude_code import memory_files as claude_code
from memsift.agents.codex import memory_files as codex
from memsift.agents.common.project import find_project
from memsift.agents.doctor.files import existing, folders_of, read_markdown, repository_of
from memsift.agents.doctor.records import MemoryFile
from memsift.agents.hermes.doctor import files as hermes
from memsift.agents.hermes.doctor.format import MEMORY, USER
from memsift.agents.hermes.home import find_home
from memsift.agents.openclaw import memory_files as openclaw
from memsift.domain.errors import InvalidError, MemsiftError

_MARKDOWN_AGENTS = (claude_code, codex, openclaw)
_INNER_FOLDERS = ("memory", "memories", "rules")
_DEEPEST_FILE = 4  # Folders between a file and its agent's home, as in projects/NAME/memory/.


def find_files(paths: Sequence[Path], memsift_home: Path) -> list[MemoryFile]:
    """The files at the paths or, with none, those of every home and of the current folder."""
    found = [file for path in paths for file in _at(path.expanduser().absolute())] if paths else list(_everywhere())
    files = _merged(found)
    folders = {file.scope for file in files if Path(file.scope).is_absolute()}
    projects = {scope: find_project(Path(scope), memsift_home) for scope in folders}
    return [replace(file, project=projects.get(file.scope)) for file in files]


def _everywhere() -> Iterator[MemoryFile]:
    homes = [agent.default_home().resolve() for agent in _MARKDOWN_AGENTS]
    for agent, home in zip(_MARKDOWN_AGENTS, homes, strict=True):
        yield from agent.home_files(home)
    with suppress(InvalidError):  # Hermes is not installed.
        yield from _of_hermes(find_home(None))
    yield from _in_folder(Path.cwd())


def _at(path: Path) -> list[MemoryFile]:
    if path.is_dir() and (path.name not in _INNER_FOLDERS or repository_of(path) == path):
        return list(_in_folder(path.resolve()))
    if not (path.is_dir() or existing(path)):
        raise InvalidError(f"{path} is not a file or a folder")
    # Whose file it is shows from the home or the repository around it.
    path = path.parent.resolve() / path.name
    for folder in path.parents[:_DEEPEST_FILE]:
        around = list(_in_folder(folder))
        if own := [file for file in around if Path(file.name).resolve().is_relative_to(path.resolve())]:
            return around if own[0].format == "hermes" else own
    loose = existing(path, *sorted(path.glob("*.md")))
    return [read_markdown(each, None, repository_of(each.parent) or each.parent) for each in loose]


def _in_folder(folder: Path) -> Iterable[MemoryFile]:
    """The files of an agent's home, or else of the project that holds the folder."""
    for agent in _MARKDOWN_AGENTS:
        if folder == agent.default_home().resolve():
            return list(agent.home_files(folder))
    top = repository_of(folder)
    if not (top == folder and existing(folder / "CLAUDE.md")):
        if _is_hermes_home(folder):
            return _of_hermes(find_home(folder))
        for agent in (agent for agent in _MARKDOWN_AGENTS if agent.is_home(folder)):
            return list(agent.home_files(folder))
    folders = list(folders_of(top)) if top and top != Path.home() else []
    folders += [] if folder in folders else [folder]
    return [
        *codex.project_files(folders, codex.default_home()),
        *claude_code.project_files(folders, claude_code.default_home().resolve()),
    ]


def _is_hermes_home(folder: Path) -> bool:
    marks = existing(*(folder / name for name in (f"memories/{MEMORY}", f"memories/{USER}", "active_profile")))
    return bool(marks or len(existing(folder / "config.yaml", folder / "SOUL.md")) > 1) and not codex.is_home(folder)


def _of_hermes(home: Path) -> list[MemoryFile]:
    try:
        files = hermes.read_files(home)
    except MemsiftError as error:
        name, warning = str(home / "memories"), f"It was not checked: {error}."
        return [MemoryFile(name, "", agents=(hermes.AGENT,), warnings=(warning,))] if _is_hermes_home(home) else []
    return [replace(file, name=str(home.resolve() / "memories" / file.name)) for file in files]


def _merged(files: Iterable[MemoryFile]) -> list[MemoryFile]:
    """One for each real file, however many agents and links lead to it. It is named by a path that is no link."""
    merged: dict[Path, MemoryFile] = {}
    for file in files:
        real = Path(file.name).resolve()
        first = merged.setdefault(real, file)
        main = max(first, file, key=lambda each: (bool(each.unread_lines), each.limit is not None))
        overridden = [each.scope for each in (first, file) if not each.agents]
        merged[real] = replace(
            main,
            name=file.name if Path(file.name) == real else first.name,
            scope=next(iter(overridden), first.scope),
            agents=tuple(sorted({*first.agents, *file.agents})),
            warnings=tuple(dict.fromkeys(first.warnings + file.warnings)),
        )
    return list(merged.values())
