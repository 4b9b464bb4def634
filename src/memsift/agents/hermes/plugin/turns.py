"""Turns, as content to retain."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from ...common.clock import now
from ...common.text import ends_of
from .author import Author

Message = dict[str, Any]

LONGEST_OUTPUT = 100_000
# These only read memory back. Were their output stored, it would outlive a correction.
_RECALLING = ("memsift_", "mcp_memsift_", "mcp__memsift__", "session_search")


def turn_content(asked: str, answered: str, history: list[Message], began: str, author: Author) -> str:
    """A turn as JSON. The user's message is dated at the turn's start, so it cannot undo a correction made later."""
    ended = now()
    work = [message | {"timestamp": ended} for message in _work(_since(asked, history))]
    first = _opening(asked, began, author)
    return json.dumps(
        [first, *work, {"role": "assistant", "content": answered, "timestamp": ended}], ensure_ascii=False
    )


def turn_texts(asked: str, answered: str, history: list[Message]) -> Iterator[str]:
    """The messages that `turn_content` covers, as the history words them."""
    yield from (asked, answered)
    for place, message in enumerate(_since(asked, history)):
        text = text_of(message)
        if (place == 0 and asked in text) or message.get("tool_calls") or (text and text in answered):
            yield text


def exchanges(history: list[Message]) -> list[list[Message]]:
    """What was said, divided before each user message."""
    found: list[list[Message]] = []
    for message in history:
        if message.get("role") in ("user", "assistant") and text_of(message).strip():
            if message["role"] == "user" or not found:
                found.append([])
            found[-1].append(message)
    return found


def exchange_content(exchange: list[Message], began: str, author: Author) -> str:
    """An exchange that no finished turn has covered, as JSON."""
    messages = [
        _opening(text_of(message), began, author)
        if message["role"] == "user"
        else {"role": "assistant", "content": text_of(message), "timestamp": began}
        for message in exchange
    ]
    return json.dumps(messages, ensure_ascii=False)


def time_of(message: Message) -> str | None:
    seconds = message.get("timestamp")
    is_plausible = isinstance(seconds, int | float) and 0 < seconds < 1e10
    return datetime.fromtimestamp(message["timestamp"], UTC).isoformat() if is_plausible else None


def _opening(text: str, began: str, author: Author) -> Message:
    """A bot's message is stored as tool output, which is searchable but makes no memories."""
    speaker = {"role": "tool", "name": author.owner} if author.is_bot else {"role": "user"}
    return speaker | {"content": text, "timestamp": began}


def _since(asked: str, history: list[Message]) -> list[Message]:
    """The messages from the turn's start. That is found by its text, since Hermes adds user messages of its own."""
    places = [place for place, message in enumerate(history) if message.get("role") == "user"]
    matching = [place for place in places if asked in text_of(history[place])]
    return history[(matching or places or [len(history)])[-1] :]


def _work(messages: list[Message]) -> Iterator[Message]:
    calls: dict[Any, dict[str, Any]] = {}
    for message in messages:
        if message.get("tool_calls"):
            calls |= {call.get("id"): call.get("function") or {} for call in message["tool_calls"]}
            if said := text_of(message):
                yield {"role": "assistant", "content": said}
        elif message.get("role") == "tool":
            call = calls.get(message.get("tool_call_id"), {})
            name = call.get("name") or message.get("name") or "tool"
            if name != "memory" and not name.startswith(_RECALLING):
                text = f"{_readable(call.get('arguments') or '')}\n{_readable(text_of(message))}".strip()
                yield {"role": "tool", "name": name, "content": ends_of(text, LONGEST_OUTPUT)}


def text_of(message: Message) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _readable(text: str) -> str:
    """Flatten a tool's JSON to lines, since escapes would hide a phrase from search and a secret from masking."""
    try:
        return "\n".join(_lines("", json.loads(text)))
    except (ValueError, TypeError, RecursionError):
        return str(text)


def _lines(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (line for key, inner in value.items() for line in _lines(f"{key}: ", inner))
    elif isinstance(value, list):
        yield from (line for inner in value for line in _lines(name, inner))
    elif value not in (None, ""):
        yield f"{name}{value}"
