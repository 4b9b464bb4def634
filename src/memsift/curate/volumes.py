"""Checking whether a container's data is on a volume, and so would outlive the container."""

import os
import re
from pathlib import Path

from memsift.settings import Settings

_MARKS = (".dockerenv", "run/.containerenv")  # Docker's and Podman's.
_VARIABLES = ("KUBERNETES_SERVICE_HOST", "container")
_IN_MEMORY = ("tmpfs", "ramfs")
_ESCAPE = re.compile(r"\\([0-7]{3})")


def unkept_folders(settings: Settings, root: Path = Path("/")) -> list[str]:
    """A warning for each folder that is on the container's own file system, or in its memory."""
    table = root / "proc/self/mounts"
    in_container = any((root / mark).exists() for mark in _MARKS) or any(map(os.environ.get, _VARIABLES))
    if not (in_container and table.exists()):
        return []
    mounts = _mounts(table)
    folders = {"store": settings.home} if settings.database_url is None else {}
    folders["backups"] = settings.backups
    return [
        f"{folder} is on no volume, so the {what} will be lost when this container is replaced; mount one there"
        for what, folder in folders.items()
        if not _is_on_volume(folder.resolve(), mounts)
    ]


def _mounts(table: Path) -> dict[Path, str]:
    """The kind of file system at each mount point. A later mount hides an earlier one."""
    rows = (line.split(" ") for line in os.fsdecode(table.read_bytes()).split("\n") if line)
    return {Path(_ESCAPE.sub(lambda code: chr(int(code[1], 8)), point)): kind for _, point, kind, *_ in rows}


def _is_on_volume(folder: Path, mounts: dict[Path, str]) -> bool:
    nearest = next((mounts[each] for each in (folder, *folder.parents) if each in mounts and each.name), None)
    return nearest is not None and nearest not in _IN_MEMORY
