"""aider's chat history: every session in a repository, in one Markdown file."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from memsift.domain.source import Role
from memsift.text.transcripts import Turn
from memsift.transfer.bundle import Bundle
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers.sessions import add_session, local_time, project_around

_STARTED = re.compile(r"^# aider chat started at (.*)$", re.MULTILINE)
_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d) (\d\d):(\d\d):(\d\d)")
_CHAT_COMMAND = re.compile(r"\A/(?:ask|code|architect|context)\s+")
_NOT_TYPED = re.compile(r"/[a-z-]+(?:\s|\Z)|!|<blank>|I ran this command:|# Fix any errors below")
_THINKING = re.compile(r"<(think[\w-]*)>.*?</\1>", re.DOTALL)


def recognises(file: InputPath) -> bool:
    return bool(_STARTED.match(file.head)) or file.name == ".aider.chat.history.md"


def read(file: InputPath) -> Bundle:
    bundle, text, project = Bundle(), file.text().replace("\xa0", " "), project_around(file)
    # aider ends the user's lines with two spaces, which is all that tells them from the model's headings.
    ending = "  " if re.search(r"^(?:####|>) .*  $", text, re.MULTILINE) else ""
    if not ending and "#### " in text:
        bundle.warnings.append(
            f"{file}: its trailing spaces were trimmed, so a heading in a reply may pass for a prompt"
        )
    before, *rest = _STARTED.split(text)
    for started, chat in [("", before)][: bool(before.strip())] + list(zip(rest[::2], rest[1::2], strict=True)):
        time = _TIME.match(started)
        turns = _turns(chat, ending, local_time(*time.groups()) if time else None)
        add_session(bundle, "aider", "T".join(started.split()) or file.document_id, turns, project)
    return bundle


def _turns(chat: str, ending: str, said_at: datetime | None) -> Iterator[Turn]:
    def role_of(line: str) -> Role:
        if f"{line} ".startswith("#### ") and line.endswith(ending):
            return "user"
        return "tool" if f"{line} ".startswith("> ") else "assistant"

    last = ""
    for role, lines in groupby(chat.split("\n"), role_of):
        if role == "user":
            text = _CHAT_COMMAND.sub("", "\n".join(line[len("#### ") :].rstrip() for line in lines).strip())
            if text != last and not _NOT_TYPED.match(text):  # "/ask" logs its question a second time.
                yield Turn("user", last := text, said_at=said_at)
        elif role == "assistant" and (text := _THINKING.sub("", "\n".join(lines)).strip()):
            yield Turn("assistant", last := text, said_at=said_at)
