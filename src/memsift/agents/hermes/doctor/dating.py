"""When each entry was written: from Hermes's state.db, and from the doctor's own earlier runs."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memsift.agents.common.files import read_json, write_json
from memsift.agents.doctor.records import EntryHistory, MemoryFile, Writing
from memsift.domain.errors import StoreError
from memsift.store.hermes_history import HermesHistory, open_history
from memsift.text.hermes_memory import SEPARATOR, written_entries
from memsift.text.normalize import clean, digest
from memsift.text.secrets import mask_secrets

MESSAGES_HEARD, LONGEST_HEARD, MOST_WRITINGS = 3, 2000, 5
_NOT_THE_USER = ("[CONTEXT ", "[PRIOR CONTEXT", "[IMPORTANT: ")  # Summaries and skills, which Hermes files as `user`.


def dated(
    home: Path, files: Sequence[MemoryFile], notes: Path | None, now: datetime
) -> tuple[list[MemoryFile], list[str]]:
    """The files with each entry's history, and any problems. This run is recorded in the folder `notes`, if given."""
    texts = {text for file in files for text in written_entries(file.text)}
    writings: dict[str, list[Writing]] = {}
    seen, problems = {}, []
    try:
        if notes:
            seen = _earlier_runs(notes / f"doctor-{digest(str(home.resolve()))}.json", texts, now)
    except OSError as error:
        problems.append(f"cannot note this run in {notes}: {error.strerror}")
    try:
        if (home / "state.db").exists():
            with open_history(home / "state.db") as history:
                writings = _writings(history, texts)
                seen |= {text: min(at, seen.get(text, at)) for text, at in _prompted(history, texts).items()}
    except StoreError as error:
        problems.append(str(error))
    histories = {text: EntryHistory(writings.get(text, []), seen.get(text)) for text in texts}
    return [
        replace(file, histories={index: histories[text] for index, text in enumerate(written_entries(file.text))})
        for file in files
    ], problems


def _earlier_runs(path: Path, texts: set[str], now: datetime) -> dict[str, datetime]:
    """Record this run, and return when earlier runs first saw each entry.

    Only hashes of masked text are kept, so that none helps to guess a password.
    """
    noted: dict[str, datetime] = {}
    with suppress(ValueError, TypeError):  # A damaged record is started afresh.
        noted = {key: datetime.fromisoformat(at).astimezone(UTC) for key, at in read_json(path).items()}
    keys = {text: digest(mask_secrets(text)) for text in texts}
    write_json(path, {key: noted.get(key, now).isoformat() for key in keys.values()})
    return {text: noted[key] for text, key in keys.items() if key in noted}


def _writings(history: HermesHistory, texts: set[str]) -> dict[str, list[Writing]]:
    found: dict[str, deque[Writing]] = defaultdict(lambda: deque(maxlen=MOST_WRITINGS))
    counted = set()
    for row in history.memory_calls():
        # Compression and branching copy a call with a new time. The copy does not mean that the user said it again.
        for call_id, text in _contents(row.calls):
            if text in texts and (call_id, text) not in counted:
                counted.add((call_id, text))
                said = history.user_messages_before(row, MESSAGES_HEARD)
                heard = [clean(each)[:LONGEST_HEARD] for each in said if not each.startswith(_NOT_THE_USER)]
                found[text].append(Writing(datetime.fromtimestamp(row.at, UTC), heard))
    return {text: list(writings) for text, writings in found.items()}


def _contents(calls: str) -> Iterator[tuple[str, str]]:
    """The entries that a message's calls of the memory tool wrote. A model's arguments may be anything."""
    listed = _parsed(calls)
    for call in listed if isinstance(listed, list) else []:
        with suppress(TypeError, KeyError, AttributeError):
            if call["function"]["name"] == "memory":
                arguments = _parsed(call["function"]["arguments"])
                for operation in _parsed(arguments.get("operations")) or [arguments]:
                    if operation.get("action") in ("add", "replace"):
                        yield from ((str(call.get("id")), text) for text in written_entries(operation["content"]))


def _parsed(value: Any) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return None


def _prompted(history: HermesHistory, texts: set[str]) -> dict[str, datetime]:
    """When each entry first appeared in a session's prompt, where a file runs from a rule line to a blank line."""
    found: dict[str, datetime] = {}
    for at, prompt in history.prompts():
        for block in prompt.split("═\n"):
            for piece in block.split(SEPARATOR):
                for text in texts.intersection((piece, piece.partition("\n\n")[0])):
                    found.setdefault(text, datetime.fromtimestamp(at, UTC))
    return found
