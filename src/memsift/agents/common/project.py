"""Finding the project that a folder belongs to: its git repository."""

import re
from contextlib import suppress
from pathlib import Path

from .files import read_json, write_json

LONGEST_NAME = 200

_REMOTE_URL = re.compile(r'^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE | re.IGNORECASE)
_HOSTED = re.compile(r"(?:(?!file:)\w+://[^/]+/|(?:[^/@]+@)?[^/:\\]{2,}:(?!//))/?([^?#]+?)(?:\.git)?/*(?:[?#].*)?")


def find_project(folder: Path, home: Path) -> str | None:
    """The name of the repository that holds a folder, or None. `home` is memsift's.

    The name is the remote's `owner/name`, so that clones and worktrees are one project. A repository that had no remote
    when it was first seen is named by its path, and keeps that name, or its first push would lose its memories.
    """
    git = _git_folder(folder)
    if git is None:
        return None
    record, by_path = home / "projects.json", name_of_path(git.parent if git.name == ".git" else git)
    named_by_path = read_json(record)
    if by_path in named_by_path:
        return by_path
    if name := name_of_remote(_remote_url(git)):
        return name
    with suppress(OSError):
        write_json(record, named_by_path | {by_path: True})
    return by_path


def name_of_remote(url: str) -> str | None:
    """The path in a remote's URL, without the host, which varies with SSH aliases, or any password."""
    found = _HOSTED.fullmatch(url.strip())
    return found[1].lower()[-LONGEST_NAME:] if found else None


def name_of_path(folder: Path) -> str:
    home = Path.home().resolve()
    short = Path("~", folder.relative_to(home)) if folder.is_relative_to(home) else folder
    return short.as_posix()[-LONGEST_NAME:]


def _git_folder(folder: Path) -> Path | None:
    """The folder with the repository's configuration. A repository of dotfiles in the home folder is no project."""
    folder, home = folder.resolve(), Path.home().resolve()
    for each in (folder, *folder.parents):
        git = each / ".git"
        if each == home:
            break
        if link := _text(git):  # A worktree or a submodule has a file that names the folder.
            git = each / link.removeprefix("gitdir:").strip()
        if _text(git / "HEAD"):
            return (git / _text(git / "commondir")).resolve()
    return None


def _remote_url(git: Path) -> str:
    remotes: dict[str, str] = dict(_REMOTE_URL.findall(_text(git / "config")))
    return remotes.get("origin") or next(iter(remotes.values()), "")


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="replace").strip()
    except OSError:
        return ""
