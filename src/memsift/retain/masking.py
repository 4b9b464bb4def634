"""Masking secrets and redacting erased sentences in an item before it is stored."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import reduce

from memsift.domain.bank import Bank
from memsift.domain.history import Erasure
from memsift.domain.source import SPEAKING
from memsift.retain.item import Item
from memsift.services import Services
from memsift.text.editing import edit_strings, edit_texts
from memsift.text.normalize import digest, wording_digest
from memsift.text.redaction import redact
from memsift.text.secrets import MASK, Known, find_secrets, is_distinctive, is_secret_name, mask_name, mask_secrets
from memsift.text.transcripts import Turn, read_turns, without_label

_MOST_CONTEXTS = 3  # Per distinct reply text.
EARLIER_TURNS, LONGEST_REPLY = 3, 2000
"""A reply is read with the turns before it, which may have asked for a password or announced one."""


def without_secrets(services: Services, bank: Bank, item: Item, said_before: Sequence[str] = ()) -> Item:
    """The item with its secrets masked. `said_before` holds the document's last passages."""
    contexts = _contexts(item.content, said_before)
    found: dict[str, list[str]] = {}

    def collect(text: str) -> str:
        if text not in found:
            found[text] = [value for earlier in contexts.get(_key(text), [()]) for value in find_secrets(text, earlier)]
        return text

    def collect_field(name: str, value: str) -> str:
        if is_distinctive(value) and is_secret_name(name):
            found[f"{name}\n{value}"] = [value]
        return value

    edit_texts(item.content, collect, collect_field)
    edit_strings([item.context, item.metadata, list(item.entities)], collect, collect_field)
    values = dict.fromkeys(value for some in found.values() for value in some)
    scope = bank.id, bank.scope_of(item)
    recent = {value for its_scope, value in list(services.recent_secrets) if its_scope == scope}
    services.recent_secrets.extend((scope, value) for value in values if is_distinctive(value) and value not in recent)
    known = Known([*values, *recent])

    def mask(text: str) -> str:
        """Mask one text. Searching is slow, so a text already found clean is skipped unless it has a known secret."""
        if found.get(text) == [] and not any(known.spans(text)):
            return text
        return reduce(lambda text, earlier: mask_secrets(text, known, earlier), contexts.get(_key(text), [()]), text)

    return replace(
        item,
        content=edit_texts(item.content, mask, _mask_field),
        context=mask(item.context),
        metadata=edit_strings(item.metadata, mask, _mask_field),
        entities={mask(name): kind for name, kind in item.entities.items()},
        tags=list(map(mask_name, item.tags)),
        document_id=item.document_id and mask_name(item.document_id),
    )


def _mask_field(name: str, value: str) -> str:
    return MASK if value and is_secret_name(name) else value


def _contexts(content: str, said_before: Sequence[str]) -> dict[str, list[Sequence[str]]]:
    """The turns that came before each of the user's replies, keyed by the reply's text."""
    said, contexts = list(said_before), defaultdict[str, list[Sequence[str]]](list)
    # A reply that is appended alone may have one role label or none, and so does not parse as a conversation.
    for turn in read_turns(content) or [Turn("user", without_label(content.strip(), "user"))]:
        if turn.role == "user" and len(turn.text) <= LONGEST_REPLY and re.search(r"[!-~]{3}", turn.text):
            alike = contexts[_key(turn.text)]
            alike += [said[-EARLIER_TURNS:]] if len(alike) < _MOST_CONTEXTS else []
        said += [turn.text[-LONGEST_REPLY:]] if turn.role in SPEAKING else []
    return contexts


def _key(text: str) -> str:
    return " ".join(text.split()) if len(text) <= 2 * LONGEST_REPLY else text


class Erased:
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
        return replace(item, content=content, context=edit(item.context), metadata=metadata)
