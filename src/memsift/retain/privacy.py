"""Leaving out of an item what its speaker asked not to have stored, with the replies that may repeat it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from memsift.retain.item import Item
from memsift.text.editing import edit_strings, edit_texts
from memsift.text.privacy import OFF_THE_RECORD, PRIVATE, is_off_the_record, refers_back
from memsift.text.prose import read_prose
from memsift.text.redaction import redact
from memsift.text.transcripts import Turn, read_json, write_turns
from memsift.text.words import search_terms

LONGEST_REQUEST = 20_000  # Characters. A longer turn is a paste.


@dataclass(frozen=True, slots=True)
class Screened:
    item: Item
    takes_back: bool = False
    """The item's first turn asks to remove the previous exchange too, which is already stored."""


def without_private(item: Item, *, is_withheld: bool = False) -> Screened:
    """The item without its private text. `is_withheld` means that the document's last turn was off the record."""
    turns = item.turns()
    kept = list(_on_the_record(turns, is_withheld))
    if kept != turns:
        as_json = read_json(item.content) is not None or len({turn.role for turn in kept}) == 1
        item = replace(item, content=write_turns(kept, as_json=as_json))
    if "private>" in f"{item.content}{item.context}{item.metadata}".lower():
        content, metadata = edit_texts(item.content, _public), edit_strings(item.metadata, _public)
        item = replace(item, content=content, context=_public(item.context), metadata=metadata)
    return Screened(item, bool(turns) and _asks(turns[0]) and refers_back(turns[0].text))


def _on_the_record(turns: list[Turn], is_withheld: bool) -> Iterator[Turn]:
    asked = [at for at, turn in enumerate(turns) if turn.role in ("user", "text")]
    withheld = {at for at in asked if _asks(turns[at])}
    withheld |= {at for at, after in pairwise(asked) if after in withheld and refers_back(turns[after].text)}
    private: set[str] = set()
    for at, turn in enumerate(turns):
        if turn.role in ("user", "text"):
            is_withheld = at in withheld
            text = OFF_THE_RECORD if is_withheld else _public(turn.text)
            private = set(search_terms(" ".join(PRIVATE.findall(turn.text))))
            private -= set(search_terms(f"private {text}")) if private else set()
            yield replace(turn, text=text)
        elif not is_withheld:
            yield replace(turn, text=_without(turn.text, private)) if private else turn


def _asks(turn: Turn) -> bool:
    """Whether the speaker asks to go off the record. In a note, only the first and last lines count.

    Elsewhere, a file may merely mention the phrase.
    """
    if turn.role not in ("user", "text") or len(turn.text) > LONGEST_REQUEST or not is_off_the_record(turn.text):
        return False
    prose = read_prose(turn.text)
    lines = [prose.text[line.start : line.end] for line in prose.lines]
    return any(map(is_off_the_record, lines if turn.role == "user" else lines[:1] + lines[-1:]))


def _public(text: str) -> str:
    return PRIVATE.sub("", text)


def _without(text: str, terms: set[str]) -> str:
    return redact(text, lambda sentence: not terms.isdisjoint(search_terms(sentence)))
