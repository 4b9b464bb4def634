"""The format of Hermes's MEMORY.md and USER.md: entries, joined by a section sign on a line of its own."""

from collections.abc import Iterable

SEPARATOR = "\n§\n"


def written_entries(text: str) -> list[str]:
    """Every entry in file order, repeats included.

    Hermes reads with universal newlines. It keeps a byte-order mark, and then blocks the first entry for holding it;
    here the mark is dropped, since it is no part of what the entry says.
    """
    parts = _with_newlines(text).removeprefix("\ufeff").split(SEPARATOR)
    return [entry for part in parts if (entry := part.strip())]


def entries(text: str) -> list[str]:
    """The entries that Hermes loads: deduplicated, keeping the first of each."""
    return list(dict.fromkeys(written_entries(text)))


def joined(entries: Iterable[str]) -> str:
    """The file as Hermes writes it. Its length in code points is what counts against the limit."""
    return SEPARATOR.join(entries)


def is_canonical(text: str) -> bool:
    """Whether the file survives a read and write unchanged. If not, Hermes refuses to replace or remove an entry."""
    return _with_newlines(text).removeprefix("\ufeff").strip() == joined(written_entries(text))


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
