"""What the readers of conversations share. Their formats are unstable, so a field of the wrong type reads as absent."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from memsift.agents.common.project import find_project, name_of_path, name_of_remote
from memsift.agents.common.text import failure_text
from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.projects import with_project
from memsift.text.transcripts import Turn
from memsift.transfer.bundle import Bundle, Note, as_messages, checked
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers.records import read_time

UNATTENDED, ABANDONED = "a session with no person in it", "a prompt that was edited or rolled back"


def add_session(bundle: Bundle, agent: str, session_id: str, turns: Iterable[Turn], project: str | None = None) -> None:
    """Add a conversation under the document id and the tags that live hooks give it."""
    turns = [turn for turn in turns if turn.text.strip()]
    if not any(turn.role == "user" for turn in turns):
        bundle.skipped[UNATTENDED] += 1
        return
    note = {
        "content": as_messages(turns),
        "document_id": f"{agent}:{session_id}",
        "append": True,
        "said_at": next((turn.said_at for turn in turns if turn.said_at), None),
        "tags": with_project([f"session:{session_id}"], project),
    }
    bundle.notes.append(checked(Note, note, f"{agent}:{session_id[:40]}"))


def project_at(cwd: str, file: InputPath, *, remote: str = "", was_repository: bool = False) -> str | None:
    """The project of a session's folder. If the folder is gone, what the transcript says of it is used."""
    folder = Path(cwd.replace("\0", ""))
    is_here = folder.is_absolute()  # A path of another operating system is not.
    if is_here and os.path.isdir(folder):  # noqa: PTH112, since Path.is_dir raises where it may not look
        return find_project(folder, file.options.home)
    found = name_of_remote(remote) or (find_project(folder, file.options.home) if is_here else None)
    return found or (name_of_path(folder) if cwd and was_repository else None)


def project_around(file: InputPath) -> str | None:
    """The project of the repository that a file lies in. Where a ZIP lies says nothing of its contents."""
    return None if file.zipped else find_project(file.path.parent, file.options.home)


def branch_to(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """The ids from the root of a tree of messages down to a leaf."""
    found: dict[str, None] = {}
    while leaf in parents and leaf not in found:
        found[leaf] = None
        leaf = parents[leaf]
    return list(reversed(found))


def failure(command: str, output: str, said_at: datetime | None) -> Turn:
    return Turn("tool", failure_text(command, output), said_at=said_at)


def texts_in(content: Any) -> list[str]:
    """The texts of a message's content, which is a string or a list of blocks."""
    blocks = (block for block in objects(content) if string(block.get("type")).lower() in ("text", "input_text"))
    return [content] if isinstance(content, str) else [string(block.get("text")) for block in blocks]


def time_of(value: Any) -> datetime | None:
    with suppress(InvalidError):
        return read_time(value, "")
    return None


def local_time(*fields: str) -> datetime | None:
    """A year, a month, a day and so on, as this machine's clock showed them."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime(*map(int, fields)).astimezone()  # type: ignore[arg-type]
    return None


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def fields(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
