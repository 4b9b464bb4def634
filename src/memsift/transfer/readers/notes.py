"""Markdown and text files, agents' instruction files among them. Each is a document that a later import replaces."""

import re
from datetime import datetime

from memsift.domain.projects import with_project
from memsift.text.hermes_memory import entries
from memsift.transfer.bundle import Bundle, Note, checked
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers.sessions import project_around

_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w -]*:.{0,5000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)


def recognises(file: InputPath) -> bool:
    return file.suffix in (".md", ".markdown", ".txt", ".text")


def read(file: InputPath) -> Bundle:
    return as_notes(file, file.text(), project_around(file) if file.name in _INSTRUCTIONS else None)


def as_notes(file: InputPath, text: str, project: str | None = None, said_at: datetime | None = None) -> Bundle:
    about = {
        "document_id": file.document_id,
        "said_at": said_at or file.modified_at(),
        "tags": with_project([], project),
    }
    if front := _FRONT_MATTER.match(text):
        text, about["context"] = text[front.end() :], front[1]
    # A text without Hermes's separators is a single entry.
    bundle = Bundle(notes=[checked(Note, about | {"content": entry}, str(file)) for entry in entries(text)])
    bundle.skipped["an empty file"] += not bundle.notes
    return bundle
