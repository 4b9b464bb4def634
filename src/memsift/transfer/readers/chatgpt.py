"""ChatGPT's export: its conversations, and the custom instructions that they carry."""

import re
from collections.abc import Iterator
from datetime import datetime

from memsift.domain.json import Json
from memsift.domain.time import LATEST
from memsift.text.normalize import digest
from memsift.text.transcripts import Turn, role_named
from memsift.transfer.bundle import Bundle
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers.records import json_rows
from memsift.transfer.readers.sessions import add_session, branch_to, fields, string, time_of

_CITATION = re.compile("\ue200.*?\ue201|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^】]*】")
_FENCED = re.compile(r"```(.*)```", re.DOTALL)
_PREAMBLE = re.compile(
    r"^(?:Follow the instructions below naturally|All the following instructions should).*", re.MULTILINE
)


def files_in(folder: InputPath) -> list[InputPath] | None:
    """The other files of an export are attachments, which are not the user's words."""
    is_export = (folder / "chat.html").is_file() or (folder / "user.json").is_file()
    return (folder.glob("conversations*.json") or None) if is_export else None


def recognises(file: InputPath) -> bool:
    return file.has_keys("mapping", "author") or file.has_keys("mapping", "current_node")


def read(file: InputPath) -> Bundle:
    bundle = Bundle()
    instructions: dict[str, datetime | None] = {}
    for _, chat in json_rows(file.text(), str(file)):
        said_at = started = time_of(chat.get("create_time"))
        turns = []
        for message in _messages(chat):
            said_at = time_of(message.get("create_time")) or said_at
            turns += _turns(message, said_at)
            for text in _instructions(message):  # Every conversation repeats them.
                instructions[text] = min(instructions.get(text, started), started, key=lambda time: time or LATEST)
        name = string(chat.get("conversation_id") or chat.get("id")) or digest(f"{chat.get('title')} {started}")
        add_session(bundle, "chatgpt", name, turns)
    if instructions:
        turns = [Turn("user", text, said_at=said_at) for text, said_at in instructions.items()]
        add_session(bundle, "chatgpt", "custom-instructions", sorted(turns, key=lambda turn: turn.said_at or LATEST))
    return bundle


def _messages(chat: Json) -> list[Json]:
    """The branch that was last shown. The others are edits and regenerated answers."""
    nodes = {name: fields(node) for name, node in fields(chat.get("mapping")).items()}
    messages = {name: fields(node.get("message")) for name, node in nodes.items()}
    leaf = string(chat.get("current_node"))
    if leaf not in nodes:
        times = {name: time for name, message in messages.items() if (time := time_of(message.get("create_time")))}
        leaf = max(reversed(times), key=times.__getitem__, default=next(reversed(nodes), ""))
    return [
        messages[name] for name in branch_to(leaf, {name: string(node.get("parent")) for name, node in nodes.items()})
    ]


def _turns(message: Json, said_at: datetime | None) -> list[Turn]:
    role, content = role_named(string(fields(message.get("author")).get("role"))), fields(message.get("content"))
    is_hidden = fields(message.get("metadata")).get("is_visually_hidden_from_conversation")
    is_speech = content.get("content_type") in ("text", "multimodal_text") and message.get("recipient") in (None, "all")
    if role not in ("user", "assistant") or is_hidden or not is_speech or not isinstance(content.get("parts"), list):
        return []
    spoken = (part["text"] if _is_transcription(part) else part for part in content["parts"])
    return [Turn(role, _CITATION.sub("", "\n".join(filter(None, map(string, spoken)))), said_at=said_at)]


def _is_transcription(part: object) -> bool:
    return fields(part).get("content_type") == "audio_transcription" and "text" in fields(part)


def _instructions(message: Json) -> Iterator[str]:
    content, given = (
        fields(message.get("content")),
        fields(fields(message.get("metadata")).get("user_context_message_data")),
    )
    for bare, wrapped in (("about_user_message", "user_profile"), ("about_model_message", "user_instructions")):
        text = string(content.get(wrapped))
        fenced = _FENCED.search(text)
        if text := _PREAMBLE.sub("", string(given.get(bare)) or (fenced[1] if fenced else text)).strip():
            yield text
