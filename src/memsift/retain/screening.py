"""What is taken out of an item before it is stored: private text, secrets, and sentences that were erased."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from memsift.domain.bank import Bank
from memsift.domain.history import Erasure
from memsift.domain.source import SPEAKING
from memsift.retain.item import Item
from memsift.services import Services
from memsift.store.recent_secrets import SharedSecrets
from memsift.text.editing import edit_strings, edit_texts
from memsift.text.normalize import digest, wording_digest
from memsift.text.privacy import OFF_THE_RECORD, PRIVATE, is_off_the_record, refers_back
from memsift.text.prose import read_prose
from memsift.text.redaction import redact
from memsift.text.secrets import Masker, is_distinctive, mask_field, mask_name
from memsift.text.transcripts import Turn, read_json, without_label, write_turns
from memsift.text.words import search_terms

EARLIER_TURNS, LONGEST_REPLY = 3, 2000
"""A reply is read with the turns before it, which may have asked for a password or announced one."""
_MOST_CONTEXTS = 3  # Per distinct reply text.
LONGEST_REQUEST = 20_000  # Characters. A longer turn is a paste.


def screen(services: Services, bank: Bank, shared: SharedSecrets, item: Item, said_before: Sequence[str] = ()) -> Item:
    """The item without its private text, and with its secrets masked. `said_before` is the document's last turns."""
    is_withheld = bool(said_before) and said_before[-1] == OFF_THE_RECORD
    return _without_secrets(services, bank, shared, _without_private(item, is_withheld), said_before)


def takes_back(item: Item) -> bool:
    """Whether the item's first turn asks to remove the previous exchange, which is already stored."""
    return any(_asks(turn) and refers_back(turn.text) for turn in item.turns[:1])


class ErasedSentences:
    """A bank's erased sentences. Each is redacted from its own document, and from anything said before the erasure."""

    def __init__(self, bank: Bank, erasures: Sequence[Erasure]) -> None:
        self._bank = bank
        self._erasures = defaultdict(list)
        for erasure in erasures:
            self._erasures[erasure.sentence].append(erasure)

    def redacted_from(self, item: Item, document_id: str, now: datetime) -> Item:
        if not self._erasures:
            return item
        document, said_at = digest(document_id, self._bank.salt), item.said_at or now

        def is_erased(sentence: str) -> bool:
            erasures = self._erasures.get(wording_digest(sentence, self._bank.salt), [])
            return any(erasure.document == document or said_at < erasure.made_at for erasure in erasures)

        def edit(text: str) -> str:
            return redact(text, is_erased)

        content = edit_texts(item.content, edit, lambda _, value: edit(value) if value.isdigit() else value)
        metadata = edit_strings(item.metadata, edit)
        return item.edited(content=content, context=edit(item.context), metadata=metadata)


def _without_secrets(
    services: Services, bank: Bank, shared: SharedSecrets, item: Item, said_before: Sequence[str]
) -> Item:
    contexts, recent = _contexts(item, said_before), services.recent_secrets.of(bank, item)
    masker = Masker(recent | shared.found_in(_strings_of(item), item))

    def read(text: str) -> str:
        return masker.read(text, contexts.get(_key(text), [()]))

    def mask(text: str) -> str:
        return masker.mask(text, contexts.get(_key(text), [()]))

    edit_texts(item.content, read, masker.read_field)
    edit_strings([item.context, item.metadata, list(item.entities)], read, masker.read_field)
    services.recent_secrets.add(
        bank, item, (each for each in masker.secrets if is_distinctive(each) and each not in recent)
    )
    return item.edited(
        content=edit_texts(item.content, mask, mask_field),
        context=mask(item.context),
        metadata=edit_strings(item.metadata, mask, mask_field),
        entities={mask(name): kind for name, kind in item.entities.items()},
        tags=list(map(mask_name, item.tags)),
        document_id=item.document_id and mask_name(item.document_id),
    )


def _strings_of(item: Item) -> Iterator[str]:
    """The item's text, with no JSON escapes. It is parsed only if this is read."""
    strings: list[str] = []

    def note(text: str) -> str:
        strings.append(text)
        return text

    edit_texts(item.content, note)
    edit_strings([item.context, item.metadata, list(item.entities)], note)
    yield from strings


def _contexts(item: Item, said_before: Sequence[str]) -> dict[str, list[Sequence[str]]]:
    """The turns that came before each of the user's replies, keyed by the reply's text."""
    said, contexts = list(said_before), defaultdict[str, list[Sequence[str]]](list)
    # A reply that is sent alone may have one role label or none, and so does not parse as a conversation.
    for turn in item.conversation or [Turn("user", without_label(item.content.strip(), "user"))]:
        if turn.role == "user" and len(turn.text) <= LONGEST_REPLY and re.search(r"[!-~]{3}", turn.text):
            alike = contexts[_key(turn.text)]
            alike += [said[-EARLIER_TURNS:]] if len(alike) < _MOST_CONTEXTS else []
        said += [turn.text[-LONGEST_REPLY:]] if turn.role in SPEAKING else []
    return contexts


def _key(text: str) -> str:
    return " ".join(text.split()) if len(text) <= 2 * LONGEST_REPLY else text


def _without_private(item: Item, is_withheld: bool) -> Item:
    """Leave out what the speaker asked not to have stored, and the replies that may repeat it."""
    kept = list(_on_the_record(item.turns, is_withheld))
    if kept != item.turns:
        as_json = read_json(item.content) is not None or len({turn.role for turn in kept}) == 1
        item = item.edited(content=write_turns(kept, as_json=as_json))
    if "private>" in f"{item.content}{item.context}{item.metadata}".lower():
        content, metadata = edit_texts(item.content, _public), edit_strings(item.metadata, _public)
        item = item.edited(content=content, context=_public(item.context), metadata=metadata)
    return item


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
