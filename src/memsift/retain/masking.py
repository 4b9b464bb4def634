"""Taking secrets, and sentences that were erased, out of an item before anything stores it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.history import Erasure
from memsift.retain.item import Item
from memsift.services import Services
from memsift.text.editing import edit_strings, edit_texts
from memsift.text.normalize import digest, wording_digest
from memsift.text.secrets import MASK, asks_for_secret, bare_secrets, find_secrets, is_secret_name, mask_secrets
from memsift.text.striking import strike
from memsift.text.transcripts import Turn, read_turns, without_label

SHORTEST_REMEMBERED = 6
FEW = 300  # Past this many secrets, looking for each in turn is slower than searching again.


def without_secrets(services: Services, bank_id: str, item: Item, said_before: str = "") -> Item:
    """`said_before` is the document's last passage, which may have asked for a password."""
    found = _answers(item.content, said_before)

    harmless: set[str] = set()

    def collect(text: str) -> str:
        found.extend(values := find_secrets(text))
        if not values:
            harmless.add(text)
        return text

    def collect_field(name: str, value: str) -> str:
        found.extend([value] if _is_distinctive(value) and is_secret_name(name) else [])
        return value

    edit_texts(item.content, collect, collect_field)
    edit_strings([item.context, item.metadata], collect, collect_field)
    recent = [value for bank, value in list(services.recent_secrets) if bank == bank_id]
    distinctive = dict.fromkeys(filter(_is_distinctive, found))
    services.recent_secrets.extend((bank_id, value) for value in distinctive if value not in recent)
    known = {*found, *recent}

    def mask(text: str) -> str:
        """Searching is slow, so a text that has been searched once is searched again only if it must be."""
        is_done = text in harmless and len(known) <= FEW and not any(value in text for value in known)
        return text if is_done else mask_secrets(text, known)

    return replace(
        item,
        content=edit_texts(item.content, mask, _mask_field),
        context=mask(item.context),
        metadata=edit_strings(item.metadata, mask, _mask_field),
        entities={mask(name): kind for name, kind in item.entities.items()},
    )


def _is_distinctive(value: str) -> bool:
    """A plain word that was taken for a password once must not vanish from all that follows."""
    return len(value) >= SHORTEST_REMEMBERED and not value.isalpha() and value != MASK


def _mask_field(name: str, value: str) -> str:
    return MASK if value and is_secret_name(name) else value


def _answers(content: str, asked: str) -> list[str]:
    """The values that were typed, with no cue, in reply to a request for a secret."""
    values = []
    # A reply that is appended by itself may have one label or none, and so is no conversation.
    for turn in read_turns(content) or [Turn("user", without_label(content.strip(), "user"))]:
        if turn.role == "user" and asks_for_secret(asked):
            values += bare_secrets(turn.text)
        asked = turn.text if turn.role == "assistant" else ""
    return values


class Erased:
    """A bank's erased sentences. One stays out of the document that held it, and of anything said before it went."""

    def __init__(self, bank: Bank, erasures: Sequence[Erasure]) -> None:
        self._bank = bank
        self._erasures = defaultdict(list)
        for erasure in erasures:
            self._erasures[erasure.sentence].append(erasure)

    def struck_from(self, item: Item, document_id: str, now: datetime) -> Item:
        if not self._erasures:
            return item
        document, said_at = digest(document_id, self._bank.salt), item.said_at or now

        def is_erased(sentence: str) -> bool:
            erasures = self._erasures.get(wording_digest(sentence, self._bank.salt), [])
            return any(erasure.document == document or said_at < erasure.made_at for erasure in erasures)

        def edit(text: str) -> str:
            return strike(text, is_erased)

        content = edit_texts(item.content, edit, lambda _, value: edit(value) if value.isdigit() else value)
        metadata = edit_strings(item.metadata, edit)
        return replace(item, content=content, context=edit(item.context), metadata=metadata)
