"""Hermes Agent's two databases as bundles: the Holographic fact store, and the conversations in state.db."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from pydantic import Field

from memsift.domain.errors import InvalidError
from memsift.store.hermes_history import UNATTENDED, HermesTables, Row, open_tables
from memsift.text.transcripts import read_json
from memsift.transfer.bundle import Bundle, Fact, ImportedDocument, Lenient, Note, Text, Time, checked

_FACTS_DOCUMENT = "hermes:holographic"
_LEAST_TRUST = 0.3
"""Hermes hides facts with lower trust, so they are imported as invalidated."""

_NOT_SPOKEN = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:", "[PRIOR CONTEXT", "[IMPORTANT: The user has invoked the ")
_MULTIMODAL = "\0json:"
_TYPED = ("", "steer", "skill_invocation")
"""The display kinds of the user rows that a person wrote. Hermes files its own notices as `user` too."""
_BOT_GREETING = "Message from 🤖 "
_SENDER = re.compile(r"(?:\A|^\[New message\]\n)\[([^\]\n]+?)(?: \| Slack user <@\w+>)?\] ", re.MULTILINE)


class _StoredFact(Lenient):
    content: Text = ""
    category: Text | None = None
    tags: Text = ""
    trust_score: float = 0.5
    created_at: Time = None
    updated_at: Time = None


class _Message(Lenient):
    role: str = ""
    content: str = ""
    timestamp: Time = None
    active: bool = True
    compacted: bool = False
    observed: bool = False
    display_kind: str = ""
    is_summary: bool = Field(False, alias="_compressed_summary")


def read_database(path: Path) -> Bundle:
    with open_tables(path) as store:
        if store.columns("facts") >= {"fact_id", "content", "trust_score"}:
            return _facts(store, path)
        if store.columns("messages") >= {"session_id", "role", "content"} and store.columns("sessions"):
            return _conversations(store, path)
        if store.columns("memories") and store.columns("rulings"):
            raise InvalidError(f"{path}: it is a memsift store; 'memsift backup restore' takes those")
    raise InvalidError(f"{path}: the database is neither Hermes's state.db nor its Holographic memory_store.db")


def _facts(store: HermesTables, path: Path) -> Bundle:
    document, named = ImportedDocument(id=_FACTS_DOCUMENT), defaultdict(list)
    for row in store.entities():
        named[row["fact_id"]].append(row["name"])
    for row in store.facts():
        where = f"{path}, fact {row['fact_id']}"
        stored = checked(_StoredFact, row, where)
        values = {
            "text": stored.content,
            "source_id": str(uuid5(NAMESPACE_URL, f"{path.resolve().as_uri()}#{row['fact_id']} {stored.created_at}")),
            "tags": [tag.strip() for tag in stored.tags.replace("，", ",").split(",") if tag.strip()],
            "entities": named[row["fact_id"]],
            "metadata": {"category": stored.category, "trust": f"{stored.trust_score:.2f}"},
            "mentioned_at": stored.created_at,
            "created_at": stored.created_at,
        }
        fact = checked(Fact, values, where)
        if round(stored.trust_score, 6) >= _LEAST_TRUST:
            document.facts.append(fact)
        else:
            fact.invalidated_at, fact.invalidation_reason = stored.updated_at, "Hermes no longer trusted it"
            document.retired_facts.append(fact.invalidated())
    return Bundle(documents=[document])


def _conversations(store: HermesTables, path: Path) -> Bundle:
    bundle = Bundle()
    said: dict[str, set[tuple[str, str]]] = {}
    workers: set[str] = set()
    sessions = {session["id"]: session for session in store.sessions()}
    for session in sessions.values():
        name, where = str(session["id"]), f"{path}, session {session['id']}"
        parent = sessions.get(session.get("parent_session_id"), {})
        if _is_worker(session) or (parent.get("id") in workers and parent.get("end_reason") == "compression"):
            workers.add(name)
            bundle.skipped["a session with no person in it"] += 1
            continue
        messages = [checked(_Message, row, where) for row in store.messages(name)]
        inherited = said.get(session.get("parent_session_id") or "", set())
        turns = _turns(messages, inherited, bundle.skipped)
        said[name] = inherited | {(turn["role"], turn["content"]) for turn in turns}
        about = {"session_id": name, "platform": session.get("source")}
        about |= {key: session.get(key) or None for key in ("chat_id", "chat_type")}
        for owner, run in groupby(_with_owners(turns, session), itemgetter(0)):
            note = {
                "content": json.dumps([turn for _, turn in run], ensure_ascii=False),
                "document_id": f"hermes:{name}",
                "append": True,
                "said_at": session.get("started_at"),
                "metadata": about | {"user_id": owner},
                "tags": [f"session:{name}"],
            }
            bundle.notes.append(checked(Note, note, where))
    return bundle


def _is_worker(session: Row) -> bool:
    """A session's `source` changes when it is opened elsewhere, and a subagent may inherit its parent's."""
    is_delegated = "_delegate_from" in _object(session.get("model_config"))
    return is_delegated or session.get("source") in UNATTENDED or session.get("created_source") in UNATTENDED


def _object(cell: Any) -> Row:
    found = read_json(cell) if isinstance(cell, str) else None
    return found if isinstance(found, dict) else {}


def _with_owners(turns: list[Row], session: Row) -> Iterator[tuple[str | None, Row]]:
    """Each turn with its owner. A shared chat records one user's id, and the others only as "[name] " in the text."""
    user, user_name = session.get("user_id") or None, _object(session.get("origin_json")).get("user_name")
    labels = [_SENDER.search(turn["content"]) if turn["role"] == "user" else None for turn in turns]
    is_shared = session.get("chat_type") != "dm" and any(label and label[1] == user_name for label in labels)
    owner = user
    for turn, label in zip(turns, labels, strict=True):
        if turn["role"] == "user" and turn["content"].startswith(_BOT_GREETING):
            owner = f"session:{session['id']}"
            yield owner, turn | {"role": "tool"}
            continue
        if is_shared and label:
            owner = user if label[1] == user_name else f"name:{label[1]}"
        elif turn["role"] == "user":
            owner = f"session:{session['id']}" if is_shared else user
        yield owner, turn


def _turns(messages: list[_Message], inherited: set[tuple[str, str]], skipped: Counter[str]) -> list[Row]:
    """A session's turns, deduplicated: compression stores kept messages twice, and a branch repeats its parent's."""
    turns, repeatable = [], set(inherited)
    kept = {(each.role, each.timestamp): each for each in messages if each.active or each.compacted}
    for message in messages:
        text = _text_of(message.content).strip()
        if message.role not in ("user", "assistant", "tool") or not text:
            continue
        # Newer Hermes flags a message that compression keeps as if it were undone, and gives its copy the same time.
        copy = kept.get((message.role, message.timestamp))
        is_copied = copy is not None and copy is not message and text in _text_of(copy.content)
        if not (message.active or message.compacted or is_copied):
            skipped["a message that was undone"] += 1
        elif message.observed:
            skipped["group chatter that was not for the agent"] += 1
        elif message.is_summary or text.startswith(_NOT_SPOKEN):
            skipped["a summary or a skill's text"] += 1
        elif message.role == "user" and message.display_kind not in _TYPED:
            skipped["a notice from Hermes"] += 1
        elif (message.role, text) in repeatable:
            skipped["a message that Hermes stored twice"] += 1
        else:
            time = message.timestamp and message.timestamp.isoformat()
            turns.append({"role": message.role, "content": text, "timestamp": time})
            repeatable.update([(message.role, text)] if not message.active else [])
    return turns


def _text_of(content: str) -> str:
    if not content.startswith(_MULTIMODAL):
        return content
    found: Any = read_json(content.removeprefix(_MULTIMODAL))
    parts = found if isinstance(found, list) else [found]
    return "\n".join(part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str))
