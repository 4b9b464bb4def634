"""JSON and JSON Lines files as bundles. A row is a note, a message, a whole conversation or a fact of Hindsight's."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.time import UNZONED, parse_time, write_time
from memsift.text.normalize import clean
from memsift.text.transcripts import normalise_lines, read_turns
from memsift.transfer.bundle import NO_TEXT, Bundle, Note, checked
from memsift.transfer.hindsight import from_rows
from memsift.transfer.input_path import InputPath

_SPELLINGS = {
    "text": ("content", "text", "memory", "message"),
    "time": ("timestamp", "mentioned_at", "created_at", "date", "time"),
    "document": ("document_id", "document", "session_id", "conversation_id"),
    "role": ("role", "speaker"),
    **{name: (name,) for name in ("messages", "tags", "context", "metadata", "user_id", "name")},
}
_KNOWN = {spelling for spellings in _SPELLINGS.values() for spelling in spellings} | {"id"}
_ENVELOPES = ("items", "results", "memories")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?")
_YEAR_LAST = re.compile(r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})\b")
_WITH_MONTH_NAME = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_SPACE = re.compile(r"[\s\ufeff]*")  # Concatenated files each start with a byte-order mark.


def recognises(file: InputPath) -> bool:
    return file.suffix in (".jsonl", ".ndjson")


def read(file: InputPath) -> Bundle:
    return read_records(file.text(), str(file), file.document_id)


def read_records(text: str, name: str, document_id: str) -> Bundle:
    """Read JSON rows as a bundle. Rows are appended to their document, so a file can be partial or a full history."""
    facts, notes, unused = [], [], set()
    runs: dict[tuple[str, str], list[tuple[Note, list[Json]]]] = defaultdict(list)
    for where, given in json_rows(normalise_lines(text), name):
        if "fact_type" in given:
            facts.append((where, given))
            continue
        fields = {re.sub(r"[\s-]+", "_", key.strip().lower()): value for key, value in given.items()}
        unused |= fields.keys() - _KNOWN
        row = {own: _first(fields, spellings) for own, spellings in _SPELLINGS.items()}
        note = _note(row, where, document_id, has_text_field=not fields.keys().isdisjoint(_SPELLINGS["text"]))
        if row["role"]:
            conversation = runs[note.document_id, note.metadata.get("user_id", "")]
            if not conversation or _filing(conversation[-1][0]) != _filing(note):
                conversation.append((note, []))
            who = "role" if fields.get("role") else "speaker"
            said = {who: str(row["role"]), "content": row["text"] or "", "name": row["name"]}
            conversation[-1][1].append(said | {"timestamp": note.said_at and write_time(note.said_at)})
        else:
            notes.append(note)
    bundle = from_rows(facts)
    bundle.notes = [note for note in notes if note.content.strip()]
    bundle.skipped[NO_TEXT] += len(notes) - len(bundle.notes)
    bundle.notes += [
        head.model_copy(update={"content": _json(turns)}) for each in runs.values() for head, turns in each
    ]
    if unused:
        bundle.warnings.append(f"{name}: these fields mean nothing to memsift: {', '.join(sorted(unused)[:20])}")
    return bundle


def _filing(note: Note) -> tuple[object, ...]:
    """The fields that consecutive messages must share in order to be retained as one item."""
    return set(note.tags), note.context, note.metadata


def json_rows(text: str, name: str) -> Iterator[tuple[str, Json]]:
    """Every row of a JSON or JSON Lines text, with its location. Arrays and API replies are flattened."""
    decoder, at, line = json.JSONDecoder(strict=False), 0, 1
    while (start := _after_space(text, at)) < len(text):
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InvalidError(f"{name}, line {error.lineno}: it is not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise InvalidError(f"{name}, line {line}: it is nested too deeply, or a number is too long") from None
        if isinstance(value, dict):
            value = next((value[key] for key in _ENVELOPES if isinstance(value.get(key), list)), value)
        for number, row in enumerate(value if isinstance(value, list) else [value], 1):
            where = f"{name}, line {line}" + (f", item {number}" if isinstance(value, list) else "")
            if not isinstance(row, dict | str | list):
                raise InvalidError(f'{where}: expected a JSON object, such as {{"text": "..."}}')
            yield where, row if isinstance(row, dict) else {"text" if isinstance(row, str) else "messages": row}
        line += text.count("\n", start, at)


def _first(fields: Json, spellings: tuple[str, ...]) -> Any:
    return next((fields[name] for name in spellings if fields.get(name) not in (None, "")), None)


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _note(row: Json, where: str, document_id: str, *, has_text_field: bool) -> Note:
    if row["messages"] is not None:
        content = _json(row["messages"]) if row["messages"] else ""
        if content and read_turns(content) is None:
            raise InvalidError(f"{where}: messages: expected objects that each have a role and a content")
    elif row["role"] or isinstance(row["text"], str) or (row["text"] is None and has_text_field):
        content = "" if row["role"] else row["text"] or ""
    else:
        raise InvalidError(f"{where}: expected a string in a field named text, content or memory")
    tags = re.split("[,，]", row["tags"]) if isinstance(row["tags"], str) else row["tags"]
    values = {
        "content": content,
        "document_id": document_id if row["document"] is None else str(row["document"]),
        "append": True,
        "said_at": read_time(row["time"], where),
        "context": row["context"],
        "metadata": row["metadata"],
        "tags": [str(tag).strip() for tag in tags if str(tag).strip()] if isinstance(tags, list) else tags,
    }
    note = checked(Note, values, where)
    if row["user_id"] is not None:
        note.metadata["user_id"] = clean(str(row["user_id"]))
    return note


def read_time(value: Any, where: str) -> datetime | None:
    text = str(value).strip()
    if value is None or text.casefold() in ("", "unset"):
        return None
    for spelling in _WITH_MONTH_NAME if re.search("[a-zA-Z]{3}", text) else ():
        with suppress(ValueError):
            return datetime.strptime(" ".join(re.split(r"[\s,.-]+", text)), spelling).replace(tzinfo=UNZONED)
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
        text = _YEAR_LAST.sub(_with_year_first, text)
        text = _YEAR_FIRST.sub(lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", text, count=1)
        return parse_time(re.sub(r"\s*(?:UTC|GMT)$", "Z", re.sub(r" (?=\d:)", " 0", text)))
    raise InvalidError(
        f"{where}: the time '{text[:40]}' is not clear; write it as 2026-03-05 or 2026-03-05T14:30+08:00"
    )


def _with_year_first(date: re.Match[str]) -> str:
    """Reorder a date to put the year first. An ambiguous date, such as 01/02/2024, is unchanged."""
    month, day = sorted(map(int, date.group(1, 2)))
    return f"{date[3]}-{month}-{day}" if day > 12 or day == month else date[0]


def _json(value: Any) -> str:
    return clean(json.dumps(value, ensure_ascii=False))
