"""Claude Code's transcripts, memory files and home folder."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from memsift.agents.claude_code.prompts import typed
from memsift.domain.errors import MemsiftError
from memsift.domain.json import Json
from memsift.text.transcripts import Turn
from memsift.transfer.bundle import Bundle
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers.notes import as_notes
from memsift.transfer.readers.sessions import (
    ABANDONED,
    add_session,
    branch_to,
    failure,
    fields,
    objects,
    project_around,
    project_at,
    string,
    texts_in,
    time_of,
)

_SESSION = "????????-????-????-????-????????????"
_NOT_SAID = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent", "isApiErrorMessage")
_REJECTION = re.compile(
    r"(?:The user doesn't want to|Permission for this tool use was denied).*?the user said:\n(.*?)"
    r"(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)


def files_in(folder: InputPath) -> list[InputPath] | None:
    if folder.name == ".claude" or _is_home(folder):
        return folder.glob("CLAUDE.md", "rules/*.md", "rules/*/*.md", "projects/*/*.jsonl", "projects/*/memory/*.md")
    # The folder beside a transcript holds what subagents and tools wrote.
    beside = ("subagents", "tool-results", "session-memory")
    return [] if folder.path.match(_SESSION) and any((folder / name).is_folder() for name in beside) else None


def recognises(file: InputPath) -> bool:
    if file.suffix == ".md":
        return _is_auto_memory(file) or _folder_of_instructions(file) is not None
    first = file.first_line().keys()
    is_bookkeeping = "type" in first and first & {"sessionId", "leafUuid", "snapshot"} and not first & {"role", "text"}
    return file.has_keys("parentUuid", "sessionId") or bool(is_bookkeeping)


def read(file: InputPath) -> Bundle:
    if file.suffix != ".md":
        return _transcript(file)
    if folder := _folder_of_instructions(file):
        return as_notes(file, file.text(), None if _is_home(folder) else project_around(file))
    return as_notes(file, file.text(), _project_of_memory(file.parent.parent))


def _is_home(folder: InputPath) -> bool:
    """A repository may have a `.claude` too, and `CLAUDE_CONFIG_DIR` may give the home any name."""
    if folder.name == ".claude":
        return folder.path.parent == Path.home() or (folder / "projects").is_folder()
    return bool(folder.glob(f"projects/*/{_SESSION}.jsonl"))


def _folder_of_instructions(file: InputPath) -> InputPath | None:
    if file.name == "CLAUDE.md":
        folder = file.parent
    elif "rules" in (file.parent.name, file.parent.parent.name):
        folder = file.parent.parent if file.parent.name == "rules" else file.parent.parent.parent
    else:
        return None
    return folder if folder.name == ".claude" or _is_home(folder) else None


def _is_auto_memory(file: InputPath) -> bool:
    folder = file.parent.parent
    if not file.path.match("projects/*/memory/*.md"):
        return False
    return bool(re.match(r"-|[A-Z]--", folder.name) or folder.glob(f"{_SESSION}.jsonl"))


def _project_of_memory(folder: InputPath) -> str | None:
    """The folder's name is a path with dashes for punctuation. A transcript in it, or else the disk, gives the path."""
    for transcript in folder.glob("*.jsonl"):
        with suppress(MemsiftError, OSError):
            if line := next((line for line in transcript.lines([]) if line.get("cwd")), None):
                return _project(line, transcript)
    root = Path(Path.home().anchor)
    found = _path_spelled(folder.name.removeprefix(_dashed(str(root))), root)
    return project_at(str(found), folder) if found else folder.name


def _path_spelled(dashed: str, under: Path) -> Path | None:
    if not dashed:
        return under
    with suppress(OSError):
        for child in under.iterdir():
            name = _dashed(child.name)
            if f"{dashed}-".startswith(f"{name}-") and (found := _path_spelled(dashed[len(name) + 1 :], child)):
                return found
    return None


def _dashed(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", name)


def _project(line: Json, file: InputPath) -> str | None:
    """Outside a repository the branch is empty or HEAD."""
    return project_at(string(line.get("cwd")), file, was_repository=string(line.get("gitBranch")) not in ("", "HEAD"))


def _transcript(file: InputPath) -> Bundle:
    bundle = Bundle()
    sessions: dict[str, _Session] = defaultdict(_Session)  # A resumed session may begin with lines of the earlier one.
    for line in file.lines(bundle.warnings):
        if (name := string(line.get("sessionId"))) and not line.get("isSidechain"):
            sessions[name].add(line)
    for name, session in (sessions or {"": _Session()}).items():
        turns = list(session.turns_kept(bundle))
        add_session(bundle, "claude-code", name, turns, _project(session.origin, file))
    return bundle


@dataclass(slots=True)
class _Session:
    origin: Json = field(default_factory=dict)
    """The folder and the branch that it started in."""
    parents: dict[str, str] = field(default_factory=dict)
    turns: dict[str, list[Turn]] = field(default_factory=lambda: defaultdict(list))
    prompts: set[str] = field(default_factory=set)
    leaf: str = ""
    commands: dict[str, str] = field(default_factory=dict)
    queue: list[Json] = field(default_factory=list)
    has_attachments: bool = False

    def add(self, line: Json) -> None:
        kind, name = line.get("type"), string(line.get("uuid"))
        self.has_attachments |= kind == "attachment"
        if kind == "queue-operation" and not self.has_attachments:
            self._follow_queue(line)
        if not name or name in self.parents:
            return
        if not self.origin and line.get("cwd"):
            self.origin = {key: line.get(key) for key in ("cwd", "gitBranch")}
        attachment = fields(line.get("attachment"))
        if kind == "user" and "toolUseResult" not in line and not _tool_results(line):
            self.turns[name] = _prompt(line, fields(line.get("message")).get("content"), line)
            self.prompts.update([name] if self.turns[name] else [])
        elif kind == "user":
            self.turns[name] = list(self._results(line))
        elif kind == "assistant":
            self.turns[name] = self._reply(line)
        elif attachment.get("type") == "queued_command" and attachment.get("commandMode") in (None, "prompt"):
            self.turns[name] = _prompt(attachment, attachment.get("prompt"), line)
        parent = string(line.get("parentUuid"))
        # Compaction and a lost line break the chain. A prompt with no parent is the first one, edited.
        if parent not in self.parents and (parent or name not in self.prompts):
            parent = self.leaf
        self.parents[name] = parent
        if kind in ("user", "assistant") or self.turns.get(name):
            self.leaf = name

    def turns_kept(self, bundle: Bundle) -> Iterator[Turn]:
        """Tools that run side by side branch too, so a branch is abandoned only from a prompt on."""
        current, abandoned = set(branch_to(self.leaf, self.parents)), set()
        yield from self.turns.get("", [])
        for name, parent in self.parents.items():
            if name not in current and (name in self.prompts or parent in abandoned):
                abandoned.add(name)
                bundle.skipped[ABANDONED] += name in self.prompts
            else:
                yield from self.turns.get(name, [])

    def _follow_queue(self, line: Json) -> None:
        """Before attachments were logged, a prompt that was taken in mid-turn left only its removal from the queue."""
        match line.get("operation"):
            case "enqueue":
                self.queue.append(line)
            case "popAll":  # Back into the editor.
                self.queue.clear()
            case "dequeue":  # It follows as an ordinary prompt.
                del self.queue[:1]
            case "remove":  # A slash command waits for the end of the turn.
                if taken := next((each for each in self.queue if string(each.get("content"))[:1] != "/"), None):
                    self.queue.remove(taken)
                    self.turns[self.leaf] += _prompt(taken, taken.get("content"), taken)

    def _reply(self, line: Json) -> list[Turn]:
        message = fields(line.get("message"))
        for block in objects(message.get("content")):
            if command := string(fields(block.get("input")).get("command")):
                self.commands[string(block.get("id"))] = command
        if message.get("model") == "<synthetic>" or any(map(line.get, _NOT_SAID)):
            return []
        return [Turn("assistant", "\n".join(texts_in(message.get("content"))), said_at=time_of(line.get("timestamp")))]

    def _results(self, line: Json) -> Iterator[Turn]:
        said_at, result = time_of(line.get("timestamp")), fields(line.get("toolUseResult"))
        for question, answer in fields(result.get("answers") if "questions" in result else None).items():
            note = string(fields(fields(result.get("annotations")).get(question)).get("notes"))
            yield Turn("assistant", question, said_at=said_at)
            yield Turn("user", f"{string(answer).replace(' (Recommended)', '')}\n{note}", said_at=said_at)
        for block in _tool_results(line):
            text = "\n".join(texts_in(block.get("content")))
            command = self.commands.pop(string(block.get("tool_use_id")), "")
            if block.get("is_error") and (rejection := _REJECTION.fullmatch(text)):
                yield Turn("user", typed(rejection[1]), said_at=said_at)
            elif block.get("is_error") and command and text.startswith("Exit code"):
                yield failure(command, text, said_at)


def _tool_results(line: Json) -> list[Json]:
    return [
        block for block in objects(fields(line.get("message")).get("content")) if block.get("type") == "tool_result"
    ]


def _prompt(marks: Json, content: object, line: Json) -> list[Turn]:
    if any(map(marks.get, _NOT_SAID)) or fields(marks.get("origin")).get("kind") not in (None, "human"):
        return []
    text = "\n".join(filter(None, map(typed, texts_in(content))))
    return [Turn("user", text, said_at=time_of(line.get("timestamp")))] if text else []
