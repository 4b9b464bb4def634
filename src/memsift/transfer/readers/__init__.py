"""The formats that `memsift import` reads. To add one, write a module here and give it a line in `READERS`."""

from collections.abc import Callable
from dataclasses import dataclass

from memsift.transfer.bundle import Bundle
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers import (
    aider,
    chatgpt,
    claude,
    claude_code,
    codex,
    hermes,
    mem0,
    notes,
    openclaw,
    records,
    specstory,
)


@dataclass(frozen=True, slots=True)
class Reader:
    recognises: Callable[[InputPath], bool]
    read: Callable[[InputPath], Bundle]
    files_in: Callable[[InputPath], list[InputPath] | None] = lambda _: None
    """For a folder that the program owns, the only files in it to import. For any other folder, None."""
    hidden: str | None = None
    """The hidden file or folder that the program writes, which a walk would otherwise pass over."""


READERS = (
    Reader(claude_code.recognises, claude_code.read, claude_code.files_in, hidden=".claude"),
    Reader(codex.recognises, codex.read, codex.files_in, hidden=".codex"),
    Reader(hermes.recognises, hermes.read, hermes.files_in),
    Reader(openclaw.recognises, openclaw.read, openclaw.files_in, hidden=".openclaw"),
    Reader(specstory.recognises, specstory.read, specstory.files_in, hidden=".specstory"),
    Reader(aider.recognises, aider.read, hidden=".aider.chat.history.md"),
    Reader(chatgpt.recognises, chatgpt.read, chatgpt.files_in),
    Reader(claude.recognises, claude.read),
    Reader(mem0.recognises, mem0.read),
    Reader(records.recognises, records.read),
    Reader(notes.recognises, notes.read),
)
"""The first that recognises a file reads it, so the general ones come last."""
