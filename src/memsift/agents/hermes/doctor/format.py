"""A file of Hermes's as a whole: its name, its size, and whatever keeps Hermes from loading or editing it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from memsift.agents.doctor.records import MemoryFile
from memsift.text.hermes_memory import entries, is_canonical, joined, written_entries

MEMORY, USER = "MEMORY.md", "USER.md"
NEARLY_FULL = 0.9

_LOOSE_SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)


def profiles(files: Iterable[MemoryFile]) -> dict[Path, list[MemoryFile]]:
    """Hermes's files among those given, by the home that their names lead to."""
    found = defaultdict(list)
    for file in files:
        if file.format == "hermes":
            found[Path(file.name).parent.parent].append(file)
    return found


def used(text: str) -> int:
    """A file's size as Hermes counts it: code points, with separators and a byte-order mark, without duplicates."""
    return len(joined(entries(text))) + text.startswith("\ufeff")


def tidied(texts: list[str]) -> list[str]:
    """The entries without repeats, and cut at any separator that Hermes overlooks."""
    parts = (part.strip() for text in texts for part in _LOOSE_SEPARATOR.split(text))
    return list(dict.fromkeys(filter(None, parts)))


def untidiness(text: str) -> Iterator[str]:
    """The faults that writing the file afresh repairs."""
    if text.startswith("\ufeff"):
        yield "It starts with a byte-order mark, so Hermes keeps the first entry out of the prompt."
    if not is_canonical(text):
        yield "It has an empty entry or a blank line beside a §, so Hermes refuses to replace or remove anything."
    if any(map(_LOOSE_SEPARATOR.search, written_entries(text))):
        yield "A § has a space beside it or no entry beyond it, so Hermes reads it as part of an entry."


def warnings(file: MemoryFile) -> Iterator[str]:
    size, limit = used(file.text), file.limit or 0
    if size > limit:
        yield f"It is {size - limit:,} characters over its limit, so Hermes can add nothing."
    elif size and size >= NEARLY_FULL * limit:
        yield f"It is nearly full: {limit - size:,} characters are left."
    if any(len(entry) > limit for entry in entries(file.text)):
        yield "One entry is longer than the whole limit, so Hermes refuses to replace or remove anything."
    yield from untidiness(file.text)


def holders(texts: list[str]) -> list[int | None]:
    """For each entry, the index of another that contains it. Hermes edits by substring, so cannot edit these."""
    return [next((at for at, other in enumerate(texts) if text in other and text != other), None) for text in texts]
