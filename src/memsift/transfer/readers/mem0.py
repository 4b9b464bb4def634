"""A listing of mem0's memories, from its library or its hosted API."""

from memsift.domain.errors import InvalidError
from memsift.domain.time import system_clock
from memsift.transfer.bundle import NO_TEXT, Bundle, Note, checked
from memsift.transfer.input_path import InputPath
from memsift.transfer.readers.records import json_rows, read_time
from memsift.transfer.readers.sessions import fields

_IDS = ("user_id", "agent_id", "run_id", "app_id", "actor_id")


def recognises(file: InputPath) -> bool:
    return file.has_keys("id", "memory", "(?:hash|categories)")


def read(file: InputPath) -> Bundle:
    """Each memory is a document, so that one which mem0 has updated replaces itself."""
    bundle, notes = Bundle(), {}
    for where, row in json_rows(file.text(), str(file)):
        if not row.get("id") or "memory" not in row:
            raise InvalidError(f"{where}: expected a memory of mem0's, with the fields id and memory")
        expires_at = read_time(row.get("expiration_date"), where)
        if expires_at and expires_at <= system_clock():
            bundle.skipped["it has expired"] += 1
            continue
        is_agents = "assistant" in (str(row.get(name)).lower() for name in ("role", "attributed_to"))
        values = {
            "content": row["memory"],
            "document_id": f"mem0:{row['id']}",
            "said_at": read_time(row.get("updated_at") or row.get("created_at"), where),
            "metadata": fields(row.get("metadata"))
            | {name: str(row[name]).strip() for name in _IDS if row.get(name)}
            | {"categories": row.get("categories") or None, "role": "assistant" if is_agents else None},
        }
        if (note := checked(Note, values, where)).content.strip():
            notes[note.document_id] = note
        else:
            bundle.skipped[NO_TEXT] += 1
    bundle.notes = list(notes.values())
    return bundle
