"""The export of the Claude apps: conversations.json and memories.json."""

from collections.abc import Iterator

from memsift.domain.json import Json
from memsift.text.normalize import digest
from memsift.text.transcripts import Turn, role_named
from memsift.transfer.bundle import Bundle, Note, checked
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers.records import json_rows
from memsift.transfer.readers.sessions import add_session, branch_to, fields, objects, string, texts_in, time_of


def recognises(file: InputPath) -> bool:
    return any(map(file.has_keys, ("chat_messages", "conversations_memory", "project_memories")))


def read(file: InputPath) -> Bundle:
    bundle = Bundle()
    for where, row in json_rows(file.text(), str(file)):
        if "chat_messages" in row:
            name = string(row.get("uuid")) or digest(f"{row.get('name')} {row.get('created_at')}")
            add_session(bundle, "claude", name, _turns(row))
        memories = {f"claude:memories:{name}": text for name, text in fields(row.get("project_memories")).items()}
        for document_id, text in ({"claude:memories": row.get("conversations_memory")} | memories).items():
            if text:
                note = {"content": text, "document_id": document_id, "said_at": file.modified_at()}
                bundle.notes.append(checked(Note, note, where))
    return bundle


def _turns(chat: Json) -> Iterator[Turn]:
    said_at = time_of(chat.get("created_at"))
    for message in _current(objects(chat["chat_messages"]), string(chat.get("current_leaf_message_uuid"))):
        said_at = time_of(message.get("created_at")) or said_at
        # `text` has the thinking and placeholders for tools in it, so it serves only where there are no blocks.
        text = "\n".join(texts_in(message.get("content") or message.get("text")))
        role = role_named(string(message.get("sender")))
        if role in ("user", "assistant"):
            yield Turn(role, text, said_at=said_at)


def _current(messages: list[Json], leaf: str) -> list[Json]:
    """The branch that was last written to. Older exports name no parents, and are read in order."""
    by_id = {string(message.get("uuid")): message for message in messages}
    parents = {name: string(message.get("parent_message_uuid")) for name, message in by_id.items()}
    if (
        len(by_id) < len(messages)
        or not all(list(parents.values())[1:])
        or not any(p in by_id for p in parents.values())
    ):
        return messages
    return [by_id[name] for name in branch_to(leaf if leaf in by_id else list(by_id)[-1], parents)]
