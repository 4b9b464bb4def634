"""Reading a conversation out of retained content: JSON turns, or text with "User:" and "Assistant:" labels."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from memsift.domain.source import Role
from memsift.domain.time import parse_time, write_time
from memsift.text.normalize import HAN, clean

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "用户", "用戶", "使用者"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "bot", "model", "助手", "助理"), "assistant"),
    **dict.fromkeys(("tool", "function", "tool_result", "assistant_tool_calls", "工具"), "tool"),
    **dict.fromkeys(("system", "developer", "系统", "系統"), "system"),
}
_STAMP = r"(?:\[(?P<time>\d{4}-[-\d:.+TZ ]{5,30})\][ \t]*)?"
_COLOUR = r"(?:\x1b\[[\d;]{0,20}m){0,3}"  # A log of a terminal keeps its colour codes.
_LABELS = (
    "user|human|assistant_tool_calls|assistant|ai|tool_result|tool|system|用户|用戶|使用者|助手|助理|工具|系统|系統"
)
_LINE_LABEL = re.compile(
    rf"^[ \t]*{_COLOUR}{_STAMP}\**(?P<role>{_LABELS})\**{_COLOUR}[ \t]*[:：]\**{_COLOUR}",
    re.IGNORECASE | re.MULTILINE,
)
# The usual form of a line's label. It is found much faster, since it starts with a literal.
_PLAIN_LABEL = re.compile(rf"\n(?:\[[-\d:.+TZ ]{{10,35}}\] ?)?\**({_LABELS})\**[:：]", re.IGNORECASE)
_INLINE_LABEL = re.compile(
    rf"{_STAMP}(?<![A-Za-z{HAN}])(?P<role>User|Human|Assistant|USER|ASSISTANT|用户|用戶|使用者|助手|助理)[:：]"
)
_ONE_SIDE = re.compile(rf"{_STAMP}(?:User|Assistant|用户|用戶|助手)[:：](?!.*(?:Assistant|助手)[:：])")
# Lines of their own that open and close a turn: "[role: user]" and "[user:end]", or a bare "[user]".
_FRAME = re.compile(
    r"^\[(?:role: (?P<role>[\w -]{1,40})|(?P<closed>[\w -]{1,40}):end|(?P<bare>user|assistant|system|tool))\]$",
    re.MULTILINE,
)
_AUTHOR = re.compile(r"^(?P<role>[a-z][a-z\d_]{1,40}): ", re.MULTILINE)
_AIDER = re.compile(r"\s*(?:# aider chat started at |(?:>.*\n+)*#### .*  \n)")
_TOOL_CALL = re.compile(r"Tool \S{1,100} called with: ")
_NAME_LABEL = re.compile(rf"([A-Z][^\W\d_]{{1,19}}(?: [A-Z][^\W\d_]{{1,19}})?): |([{HAN}]{{2,4}})：")
TEXT_KEYS = ("content", "text", "message")


@dataclass(frozen=True, slots=True)
class Turn:
    role: Role
    text: str
    speaker: str = ""
    said_at: datetime | None = None


def read_turns(content: str, *, appended: bool = False) -> list[Turn] | None:
    """The turns of a conversation, or None if the content is not one. Appended content may have only one side."""
    content = normalise_lines(content)
    tree = read_json(content)
    with suppress(RecursionError):
        return _text_turns(content, appended) if tree is None else _json_turns(tree)
    return None


def estimate_turns(content: str) -> int:
    """Count the JSON messages or the labelled lines without parsing. Empty turns count, and rarer forms do not."""
    labels = Counter(_PLAIN_LABEL.findall(f"\n{content}"))
    if {"user", "assistant"} <= set(map(role_named, labels)):
        return labels.total()
    if not content.lstrip("\ufeff \t\r\n").startswith(("[", "{")):
        return 0
    roles, texts = (sum(content.count(f'"{key}":') for key in keys) for keys in (("role", "speaker"), TEXT_KEYS))
    return min(roles, texts)


def write_turns(turns: list[Turn], *, as_json: bool) -> str:
    if all(turn.role == "text" for turn in turns):
        return "\n\n".join(turn.text for turn in turns)
    if as_json:
        return json.dumps([_message(turn) for turn in turns], ensure_ascii=False)
    stamps = [f"[{write_time(turn.said_at, 'seconds')}] " if turn.said_at else "" for turn in turns]
    return "\n".join(f"{stamp}{turn.role.title()}: {turn.text}" for stamp, turn in zip(stamps, turns, strict=True))


def _message(turn: Turn) -> dict[str, str]:
    said_at = write_time(turn.said_at) if turn.said_at else None
    fields = {"role": turn.role, "name": turn.speaker, "content": turn.text, "timestamp": said_at}
    return {name: value for name, value in fields.items() if value}


def normalise_lines(content: str) -> str:
    return content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Reject duplicate JSON keys, which would hide the first value from masking and erasure."""
    if len(named := dict(fields)) < len(fields):
        raise ValueError("a name is repeated")
    return named


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def read_json(content: str) -> Any:
    """The value of a JSON or JSON Lines text, or None."""
    content = content.removeprefix("\ufeff").strip()
    if content.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return _DECODER.decode(content)
        with suppress(ValueError, RecursionError):
            return [_DECODER.decode(line) for line in content.split("\n") if line.strip()]
    return None


def role_labels(content: str) -> list[re.Match[str]]:
    """Each "User:" or the like: those that start a line or, if there are none, those within one."""
    return _frames(content) or list(_LINE_LABEL.finditer(content)) or list(_INLINE_LABEL.finditer(content))


def role_named(name: str) -> Role | None:
    return _ROLES.get(name.strip().casefold())


def leading_name(text: str) -> tuple[str, str]:
    """Split "Mei: hello" into the speaker and their words. With no such label the speaker is empty."""
    label = _NAME_LABEL.match(text)
    return (label[1] or label[2], text[label.end() :]) if label else ("", text)


def _json_turns(tree: Any) -> list[Turn] | None:
    messages = list(_flatten(tree))
    if not all(isinstance(node, dict) for node in messages) or 2 * sum(map(_is_message, messages)) < len(messages):
        return None
    # Some APIs put tool calls and other events between the messages.
    messages = [
        node if _is_message(node) else {"role": "tool", "content": json.dumps(node, ensure_ascii=False)}
        for node in messages
    ]
    return [turn for message in messages for turn in _message_turns(message) if turn.text]


def _flatten(tree: Any) -> Iterator[Any]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            node = node.get("messages", node)
        if isinstance(node, list):
            pending += reversed(node)
        else:
            yield node


def _is_message(node: Any) -> bool:
    if not isinstance(node, dict) or not isinstance(node.get("role", node.get("speaker")), str):
        return False
    return any(key in node for key in (*TEXT_KEYS, "tool_calls"))


def _message_turns(message: dict[str, Any]) -> Iterator[Turn]:
    who = clean(message["role" if "role" in message else "speaker"]).strip()
    # A speaker is a person. A role that is not known may be anything that a harness writes, so it is never the user.
    role = role_named(who) or ("tool" if "role" in message else "user")
    name = message.get("name") if role_named(who) else who
    said_at = _time(message.get("timestamp", message.get("created_at")))
    content = next((message[key] for key in TEXT_KEYS if message.get(key) is not None), "")
    calls = message["tool_calls"] if isinstance(message.get("tool_calls"), list) else []
    for block in content if isinstance(content, list) else [content]:
        # Some APIs put a tool's call or its result inside a message.
        kind = str(block.get("type", "")) if isinstance(block, dict) else ""
        own: Role = "tool" if "tool" in kind.lower() or kind.startswith("function") else role
        text = without_label(normalise_lines(clean(_block_text(block))).strip(), own)
        speaker = clean(name)[:100] if isinstance(name, str) else leading_name(text)[0] if own == "user" else ""
        yield Turn(own, text, speaker, said_at)
    yield from (Turn("tool", clean(_call_text(call)), said_at=said_at) for call in calls if isinstance(call, dict))


def _block_text(block: Any) -> str:
    if isinstance(block, dict) and block.keys() & {"input", "arguments"}:
        return _call_text(block)
    if isinstance(block, dict) and "type" in block:
        block = block.get("text", block.get("content", ""))
    return block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)


def _call_text(call: dict[str, Any]) -> str:
    """A tool's name and its input, without the escapes that would hide a command from search."""
    call = call["function"] if isinstance(call.get("function"), dict) else call
    given = call.get("input", call.get("arguments", ""))
    given = (read_json(given) or given) if isinstance(given, str) else given
    fields = given if isinstance(given, dict) else {"input": given}
    lines = (
        f"{name}: {each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)}"
        for name, each in fields.items()
    )
    return "\n".join([str(call.get("name", "")), *lines]).strip()


def without_label(text: str, role: Role) -> str:
    """Strip a leading role label, since Hermes writes the role into the text as well."""
    label = _LINE_LABEL.match(text)
    return text[label.end() :].strip() if label and _ROLES.get(label["role"].casefold()) == role else text


def _time(value: Any) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            return parse_time(value)
        if isinstance(value, int | float) and value > 0:
            seconds = value / 1000 if value > 1e11 else value  # Past the year 5000, it must be milliseconds.
            return parse_time(datetime.fromtimestamp(seconds, UTC).isoformat())
    return None


def _text_turns(content: str, appended: bool) -> list[Turn] | None:
    if frames := _frames(content):
        turns = _framed_turns(content, frames)
    elif _AIDER.match(content):
        turns = _aider_turns(content)
    elif _TOOL_CALL.match(content):
        turns = [Turn("tool", content.strip())]
    else:
        turns = _labelled_turns(content, appended) or _authored_turns(content)
    return [turn for turn in turns if turn.text] if turns else None


def _frames(content: str) -> list[re.Match[str]]:
    frames = list(_FRAME.finditer(content)) if content.lstrip().startswith("[") else []
    is_whole = frames and not content[: frames[0].start()].strip() and not frames[0]["closed"]
    # A bare "[user]" alone heads a section of a configuration file.
    is_talk = is_whole and (frames[0]["role"] or {"user", "assistant"} <= {frame["bare"] for frame in frames})
    return [frame for frame in frames if bool(frame["bare"]) == bool(frames[0]["bare"])] if is_talk else []


def _framed_turns(content: str, frames: list[re.Match[str]]) -> list[Turn]:
    """Split content at its frame lines. A turn that has a closing line extends to it, whatever it quotes."""
    turns, opening = [], None
    for frame in frames:
        if opening and (frame["bare"] or frame["closed"] == opening["role"]):
            turns.append(_turn_of(opening, content[opening.end() : frame.start()]))
            opening = None
        opening = opening or (None if frame["closed"] else frame)
    return [*turns, *([_turn_of(opening, content[opening.end() :])] if opening else [])]


def _turn_of(opening: re.Match[str], text: str) -> Turn:
    return Turn(role_named(opening["role"] or opening["bare"]) or "tool", text.strip())


def _aider_turns(content: str) -> list[Turn]:
    def role_of(line: str) -> Role:
        return "user" if line.startswith("#### ") else "tool" if line.startswith((">", "# aider chat")) else "assistant"

    runs = groupby(content.split("\n"), role_of)
    return [Turn(role, "\n".join(line.removeprefix("#### ").rstrip() for line in run).strip()) for role, run in runs]


def _authored_turns(content: str) -> list[Turn]:
    """The turns of a user and an agent that is labelled with its own name, such as `travel_agent`."""
    labels = [
        each for each in _AUTHOR.finditer(content) if re.fullmatch(r"user|\w*(?:agent|assistant|bot)\w*", each["role"])
    ]
    if not labels or labels[0].start() or {each["role"] == "user" for each in labels} != {True, False}:
        return []
    ends = [*(each.start() for each in labels[1:]), len(content)]
    said = zip(labels, ends, strict=True)
    return [
        Turn("user" if each["role"] == "user" else "assistant", content[each.end() : end].strip()) for each, end in said
    ]


def _label_readings(content: str) -> Iterator[list[re.Match[str]]]:
    """Candidate sets of role labels, strictest first, so that `  user: root` in a quoted file starts no turn."""
    labels = list(_LINE_LABEL.finditer(content))
    flush = [label for label in labels if not label[0][0].isspace()]
    yield [label for label in flush if not label["role"].islower()]
    yield flush
    yield labels
    yield list(_INLINE_LABEL.finditer(content))


def _labelled_turns(content: str, appended: bool) -> list[Turn]:
    for labels in (list(_outside_results(reading)) for reading in _label_readings(content)):
        roles = [_ROLES[label["role"].casefold()] for label in labels]
        # One label alone may be a field of a note: "User: root".
        one_sided = appended and _ONE_SIDE.match(content) and labels and labels[0].start() == 0
        has_tools = any("_" in label["role"] for label in labels)
        if not (one_sided or has_tools) and not {"user", "assistant"} <= set(roles):
            continue
        ends = [label.start() for label in labels[1:]] + [len(content)]
        turns = [Turn("system", content[: labels[0].start()].strip())]
        for label, role, end in zip(labels, roles, ends, strict=True):
            turns.append(Turn(role, content[label.end() : end].strip(), said_at=_time(label["time"])))
        return turns
    return []


def _outside_results(labels: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """Skip a "User:" label inside a tool's result, since only the assistant speaks next after a tool."""
    in_result = False
    for label in labels:
        if not (in_result and role_named(label["role"]) == "user"):
            in_result = label["role"] == "TOOL_RESULT"
            yield label
