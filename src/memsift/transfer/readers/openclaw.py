"""OpenClaw's transcripts, in SQLite or JSON Lines, with its memory files and home folder."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from memsift.agents.openclaw.prompts import typed
from memsift.domain.json import Json
from memsift.store import openclaw_history
from memsift.text.transcripts import Turn
from memsift.transfer.bundle import Bundle
from memsift.transfer.input_path import InputPath, decompressed, json_object
from memsift.transfer.readers.notes import as_notes
from memsift.transfer.readers.sessions import (
    ABANDONED,
    UNATTENDED,
    add_session,
    branch_to,
    failure,
    fields,
    local_time,
    objects,
    project_at,
    string,
    texts_in,
    time_of,
)

_MEMORIES = ("MEMORY.md", "USER.md", "memory/*.md")
_LARGEST_EVENT = 4 << 20
_NO_PERSON = re.compile(r"(?:^|:)(?:cron|subagent|hook|heartbeat)(?::|$)")
_GROUP = re.compile(r'"is_group_chat":\s*true')
_SENDER = re.compile(r'^Sender \(untrusted metadata\):\n```json\n[^`]*?"name": "([^"\n]{1,60})"', re.MULTILINE)
_SILENCE = ("NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP")
_REPLY_TAG = re.compile(r"\[\[\s*reply_to[^\]]*\]\]|</?final>")
_OBSERVED = re.compile(
    r"<!--\s*observed:\s*(\S+)\s*\|\s*status:\s*(\w+)[^>]*-->(.*?)(?=<!--|^#|^```|\Z)", re.DOTALL | re.MULTILINE
)
_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)")


def files_in(folder: InputPath) -> list[InputPath] | None:
    if _is_workspace(folder):
        return folder.glob(*_MEMORIES)
    if folder.name != ".openclaw" and not ((folder / "openclaw.json").is_file() and (folder / "agents").is_folder()):
        return None
    logs = folder.glob("agents/*/sessions/*.jsonl", "agents/*/sessions/*.jsonl.reset.*")
    return [
        *folder.glob("agents/*/agent/openclaw-agent.sqlite", *(f"workspace*/{name}" for name in _MEMORIES)),
        *(log for log in logs if not re.search(r"\.(?:trajectory|checkpoint|acp-stream)\.", log.name)),
    ]


def recognises(file: InputPath) -> bool:
    if file.suffix == ".md":
        return _is_workspace(file.parent.parent if file.parent.name == "memory" else file.parent)
    if file.is_database():
        return b"transcript_events" in file.start or file.name == "openclaw-agent.sqlite"
    first = file.first_line()
    return first.get("type") == "session" and "id" in first and bool(first.keys() & {"cwd", "version"})


def read(file: InputPath) -> Bundle:
    if file.suffix == ".md":
        return _memory_file(file)
    bundle = Bundle()
    if not file.is_database():
        _add(bundle, file, {"session_id": file.name.partition(".")[0]}, file.lines(bundle.warnings))
        return bundle
    with file.on_disk() as path:
        for session, rows in openclaw_history.sessions(path):
            is_spawned = session.get("spawned_by") or session.get("hook_external_content_source")
            if is_spawned or _NO_PERSON.search(string(session.get("session_key"))):
                bundle.skipped[UNATTENDED] += 1
            else:
                _add(bundle, file, session, _events(rows, bundle))
    return bundle


def _is_workspace(folder: InputPath) -> bool:
    return folder.path.match(".openclaw/workspace*") or all(
        (folder / name).is_file() for name in ("SOUL.md", "IDENTITY.md")
    )


def _memory_file(file: InputPath) -> Bundle:
    text, day = file.text(), _DAY.match(file.name)
    if file.name == "USER.md" and (entries := _OBSERVED.findall(text)):  # The rest of it is the template.
        text = "\n\n".join(entry.strip() for seen, status, entry in entries if status == "active" and _DAY.match(seen))
    return as_notes(file, text, said_at=local_time(*day.groups(), "12") if day else None)


def _events(rows: Iterable[Json], bundle: Bundle) -> Iterator[Json]:
    for row in rows:
        packed = row.get("event_zstd")
        text = decompressed(packed, _LARGEST_EVENT) if isinstance(packed, bytes) else string(row.get("event_json"))
        if event := json_object(text):
            yield event
        else:
            bundle.skipped["a damaged event"] += 1


def _add(bundle: Bundle, file: InputPath, session: Json, events: Iterable[Json]) -> None:
    header: Json = {}
    parents: dict[str, str] = {}
    said: dict[str, Turn] = {}
    commands: dict[str, str] = {}
    leaf = ""
    for number, event in enumerate(events):
        kind, name, parent = event.get("type"), string(event.get("id")) or str(number), string(event.get("parentId"))
        if kind == "session":
            header = header or event
            continue
        if kind == "message" and (turn := _turn(event, session, commands)):
            said[name] = turn
        if kind == "leaf":  # It moves the end of the conversation.
            parent = string(event.get("targetId"))
        is_root = not parent and "parentId" in event and kind in ("message", "leaf")
        parents.setdefault(name, parent if is_root or parent in parents else leaf)
        if kind == "leaf" or event.get("appendMode") != "side":
            leaf = name
    turns = [said.pop(name) for name in branch_to(leaf, parents) if name in said]
    bundle.skipped[ABANDONED] += sum(turn.role == "user" and bool(turn.text) for turn in said.values())
    # The workspace is a git repository, but it is the agent's home and no project.
    cwd = string(header.get("cwd"))
    is_home = _is_workspace(replace(file, path=Path(cwd), zipped=None))
    name = string(header.get("id")) or string(session["session_id"])
    add_session(bundle, "openclaw", name, _attended(turns), None if is_home else project_at(cwd, file))


def _attended(turns: list[Turn]) -> Iterator[Turn]:
    """Leave out the answers to heartbeats and to whatever else no person asked."""
    is_asked = False
    for turn in turns:
        is_asked = bool(turn.text) if turn.role == "user" else is_asked
        if is_asked:
            yield turn


def _turn(event: Json, session: Json, commands: dict[str, str]) -> Turn | None:
    message = fields(event.get("message"))
    text = "\n".join(texts_in(message.get("content")))
    role = string(message.get("role")).lower()
    said_at = time_of(message.get("timestamp") if role == "user" else None) or time_of(event.get("timestamp"))
    match role:
        case "user":
            sender = fields(message.get("__openclaw"))
            is_other = sender.get("senderIsOwner") is False
            in_group = session.get("chat_type") in ("group", "channel") or _GROUP.search(text)
            is_machine = fields(message.get("provenance")).get("kind") not in (None, "external_user")
            if is_machine or (in_group and is_other):
                return Turn("user", "")
            if in_group and not sender.get("senderIsOwner"):  # Older versions do not say who the owner is.
                name = _SENDER.search(text)
                return Turn("user", typed(text) if name else "", name[1] if name else "", said_at)
            return Turn("user", typed(text), string(sender.get("senderName")) if is_other else "", said_at)
        case "assistant":
            for block in objects(message.get("content")):
                commands[string(block.get("id"))] = string(fields(block.get("arguments")).get("command"))
            text = _REPLY_TAG.sub("", text).strip()
            is_copy = message.get("model") in ("delivery-mirror", "gateway-injected")
            return None if is_copy or text in _SILENCE else Turn("assistant", text, said_at=said_at)
        case "toolresult":
            command = commands.pop(string(message.get("toolCallId")), "")
            if command and (message.get("isError") or fields(message.get("details")).get("exitCode")):
                return failure(command, text, said_at)
    return None
