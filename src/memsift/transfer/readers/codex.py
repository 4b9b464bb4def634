"""The Codex CLI's rollouts, legacy and paginated, with its memory files and home folder."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from memsift.agents.codex.prompts import typed
from memsift.domain.errors import InvalidError, MemsiftError
from memsift.domain.json import Json
from memsift.text.transcripts import Turn, normalise_lines
from memsift.transfer.bundle import Bundle
from memsift.transfer.input_path import InputPath, json_object
from memsift.transfer.readers.notes import as_notes
from memsift.transfer.readers.sessions import (
    ABANDONED,
    UNATTENDED,
    add_session,
    failure,
    fields,
    project_at,
    string,
    texts_in,
    time_of,
)

_ROLLOUTS = ("sessions/*/*/*/rollout-*.jsonl*", "sessions/rollout-*.jsonl*", "archived_sessions/rollout-*.jsonl*")
_MEMORIES = ("AGENTS.md", "AGENTS.override.md", "memories/MEMORY.md", "memories/memory_summary.md")
_FAILED = re.compile(r"^(?:Process exited with code|Exit code:) -?[1-9]\d*\n(?:.*\n){0,3}?Output:\n", re.MULTILINE)


def files_in(folder: InputPath) -> list[InputPath] | None:
    return folder.glob(*_MEMORIES, *_ROLLOUTS) if _is_home(folder) else None


def recognises(file: InputPath) -> bool:
    if file.name.startswith("AGENTS."):
        return _is_home(file.parent)
    return file.has_keys("payload") and re.search(r'"type"\s*:\s*"(?:session_meta|event_msg)"', file.head) is not None


def read(file: InputPath) -> Bundle:
    if file.name.startswith("AGENTS."):
        return as_notes(file, file.text())
    bundle = Bundle()
    lines = file.lines(bundle.warnings)
    about = next((fields(line.get("payload")) for line in lines if line.get("type") == "session_meta"), {})
    if not (name := string(about.get("id"))):
        raise InvalidError(f"{file}: this Codex rollout has no session_meta line with an id")
    is_spawned = fields(about.get("source")).keys() & {"subagent", "internal"}
    if is_spawned or about.get("thread_source") in ("subagent", "automation", "memory_consolidation"):
        bundle.skipped[UNATTENDED] += 1
        return bundle
    home = _home_of(file)
    end, templates = _reverted_at(file, home, name), _templates(home)
    exchanges: list[list[Turn]] = [[]]
    commands: dict[str, str] = {}
    for line in lines:
        payload = fields(line.get("payload"))
        turn = _event(line, payload, templates) if line.get("type") == "event_msg" else None
        if line.get("type") == "response_item" and about.get("history_mode") != "paginated":
            turn = _legacy_failure(line, payload, commands)
        if end is not None and isinstance(line.get("ordinal"), int) and line["ordinal"] >= end:
            bundle.skipped[ABANDONED] += bool(turn and turn.role == "user")
        elif payload.get("type") == "thread_rolled_back" and isinstance(payload.get("num_turns"), int):
            kept = max(len(exchanges) - payload["num_turns"], 1)
            bundle.skipped[ABANDONED] += len(exchanges[kept:])
            del exchanges[kept:]
        elif turn and turn.role == "user":
            exchanges.append([turn])
        elif turn:
            exchanges[-1].append(turn)
    git = fields(about.get("git"))
    remote = string(git.get("repository_url"))
    project = project_at(string(about.get("cwd")), file, remote=remote, was_repository=bool(git))
    add_session(bundle, "codex", name, (turn for exchange in exchanges for turn in exchange), project)
    return bundle


def _is_home(folder: InputPath) -> bool:
    return folder.name == ".codex" or ((folder / "sessions").is_folder() and bool(folder.glob(*_ROLLOUTS)))


def _home_of(rollout: InputPath) -> InputPath:
    """Codex's home or, for a rollout that was taken out of it, the folder that it lies in."""
    homes = (path.parent for path in rollout.path.parents if path.name in ("sessions", "archived_sessions"))
    return replace(rollout, path=next(homes, rollout.path.parent))


@lru_cache(maxsize=1)
def _templates(home: InputPath) -> list[str]:
    """The custom prompts. A rollout does not mark the text that came from one."""
    found = []
    for file in home.glob("prompts/*.md") if _is_home(home) else ():
        with suppress(MemsiftError, OSError):
            found.append(normalise_lines(file.text()))
    return found


def _event(line: Json, payload: Json, templates: list[str]) -> Turn | None:
    """Only events are read for speech. The response items repeat it, with the harness's text under the role `user`."""
    item = fields(payload.get("item")) if payload.get("type") == "item_completed" else payload
    text = string(item.get("message")) or "\n".join(texts_in(item.get("content")))
    match item.get("type"):
        case "user_message" | "UserMessage":
            is_plain = item.get("kind") in (None, "plain")
            return Turn("user", typed(text, templates), said_at=time_of(line.get("timestamp"))) if is_plain else None
        case "agent_message" | "AgentMessage":
            return Turn("assistant", text, said_at=time_of(line.get("timestamp")))
        case "CommandExecution" if item.get("exit_code"):
            return failure(_command(item), string(item.get("aggregated_output")), time_of(line.get("timestamp")))
    return None


def _legacy_failure(line: Json, payload: Json, commands: dict[str, str]) -> Turn | None:
    call = string(payload.get("call_id"))
    if payload.get("type") == "function_call":
        commands[call] = _command(json_object(string(payload.get("arguments"))) or {})
    elif payload.get("type") == "function_call_output" and (command := commands.pop(call, "")):
        output, said_at = string(payload.get("output")), time_of(line.get("timestamp"))
        if (result := json_object(output)) and fields(result.get("metadata")).get("exit_code"):
            return failure(command, string(result.get("output")), said_at)
        if header := _FAILED.search(output, 0, 300):
            return failure(command, output[header.end() :], said_at)
    return None


def _command(given: Json) -> str:
    command = given.get("cmd") or given.get("command")
    if not isinstance(command, list):
        return string(command)
    return " ".join(map(string, command[2:] if command[1:2] in (["-lc"], ["-c"]) else command))


def _reverted_at(file: InputPath, home: InputPath, session_id: str) -> int | None:
    """Where this file's history ends. A paginated session is rolled back by going on from there in a new file."""
    ends = (
        base["end_ordinal_exclusive"]
        for name, base in _continuations(home)
        if name == session_id and f"{base.get('thread_id')}.jsonl" in file.name
    )
    return min(ends, default=None)


@lru_cache(maxsize=1)
def _continuations(folder: InputPath) -> list[tuple[str, Json]]:
    """The session id and the starting point of each rollout that goes on from another."""
    found = []
    for file in folder.glob(*(pattern.replace("rollout-*", "rollout-*_*") for pattern in (*_ROLLOUTS, "rollout-*"))):
        with suppress(MemsiftError, OSError):
            about = fields(file.first_line().get("payload"))
            if isinstance((base := fields(about.get("history_base"))).get("end_ordinal_exclusive"), int):
                found.append((string(about.get("id")), base))
    return found
