"""Preparing imported conversations and notes for an ordinary retain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from memsift.domain.bank import Bank, Scoped
from memsift.domain.history import Ruling
from memsift.domain.source import Part, Passage
from memsift.domain.time import EARLIEST
from memsift.retain.extract.extractor import extract
from memsift.retain.extract.windows import unstored_windows
from memsift.retain.item import Item, passages_of
from memsift.retain.screening import screen
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import wording_digest
from memsift.text.redaction import is_redacted, sentences
from memsift.text.transcripts import Turn
from memsift.transfer.bundle import ALREADY_HERE, ERASED_HERE, LEFT_OUT, RULED_WRONG, Note, Tally, as_messages

CLOCK_TOLERANCE = timedelta(minutes=2)


@dataclass(slots=True)
class Unstored:
    items: list[Item]
    passages: list[list[Passage]]
    """The passages that the bank lacks, by document."""


def unstored_in(services: Services, bank: Bank, notes: Sequence[Note], tally: Tally) -> Unstored:
    """The items to retain for these notes. A document that would not change is skipped."""
    now, by_document, unstored = services.clock(), defaultdict(list), Unstored([], [])
    shared = services.recent_secrets.shared(bank)
    screened = [screen(services, bank, shared, Item(**note.model_dump())) for note in notes]
    with services.store.read() as tx:
        rulings = {ruling.digest: ruling for ruling in tx.rulings.in_force(bank.key)}
        for note, given in zip(notes, screened, strict=True):
            item = _without_ruled(given, bank, rulings, tally) if rulings and not note.append else given
            if is_redacted(item.content):
                tally.skipped[ERASED_HERE] += 1
            if item.content.strip():
                by_document[note.document_id].append(item)
        for document_id, items in by_document.items():
            is_session = all(item.append and any(tag.startswith("session:") for tag in item.tags) for item in items)
            add = _add_unstored_turns if is_session else _add_unstored
            add(unstored, bank, items, _stored(tx, bank, document_id), tally, now)
    return unstored


def rehearse(services: Services, bank: Bank, unstored: Unstored, tally: Tally) -> None:
    """Count what the extractor would keep, for a dry run. Duplicates are not known until they are stored."""
    for window in unstored_windows(unstored.passages, bank.config):
        for segments in extract([window], services.models).values():
            statements = {segment.statement.text for segment in segments if segment.statement}
            tally.kept += len(statements)
            tally.skipped[LEFT_OUT] += not statements


def _stored(tx: Transaction, bank: Bank, document_id: str) -> list[tuple[Passage, Part]]:
    document = tx.documents.find(bank.key, document_id)
    parts = {part.key: part for part in tx.parts.of(document.key)} if document else {}
    return [(each, parts[each.part or 0]) for each in tx.passages.page(document.key).items] if document else []


def _add_unstored(
    unstored: Unstored, bank: Bank, items: list[Item], stored: list[tuple[Passage, Part]], tally: Tally, now: datetime
) -> None:
    appending = items[0].append

    def mark(passage: Passage, sent_with: Scoped) -> tuple[object, ...]:
        # A file's only time is its last save, so files are compared by text alone.
        return (passage.digest, passage.said_at, bank.scope_of(sent_with)) if appending else (passage.digest,)

    present, sent, changing = {mark(*each) for each in stored}, set(), []
    fresh: list[Passage] = []
    for item in items:
        before = len(fresh)
        for passage in passages_of(item, bank.config, now):
            if mark(passage, item) in present:
                tally.skipped[ALREADY_HERE] += 1
            elif appending and mark(passage, item) in sent:
                tally.merged += 1
            else:
                fresh.append(passage)
            sent.add(mark(passage, item))
        changing += [item] if len(fresh) > before else []
    unstored.items += changing if appending else items if sent != present else []
    unstored.passages.append(fresh)


def _add_unstored_turns(
    unstored: Unstored, bank: Bank, items: list[Item], stored: list[tuple[Passage, Part]], tally: Tally, now: datetime
) -> None:
    """Add the turns of an agent's session that neither an earlier import nor a live hook has stored.

    A hook has its own clock, and may have seen another folder, so times match loosely and projects are not compared.
    Each stored turn matches only once, since a person may say "yes" twice in a minute.
    """
    times: dict[tuple[frozenset[str], str], list[datetime]] = defaultdict(list)
    for passage, part in stored:
        times[bank.ids_of(part.owner), passage.digest].append(passage.said_at or EARLIEST)

    def claim(passage: Passage, item: Item, tolerance: timedelta) -> bool:
        unclaimed = times[bank.ids_of(item.owner), passage.digest]
        if near := [time for time in unclaimed if abs(time - (passage.said_at or EARLIEST)) <= tolerance]:
            unclaimed.remove(min(near))
        return bool(near)

    sent: set[tuple[str, str, datetime | None]] = set()  # A resumed session's file repeats lines of the earlier one.
    for item in items:
        passages = passages_of(item, bank.config, now)
        fresh = [each for each in passages if (item.owner, each.digest, each.said_at) not in sent]
        sent.update((item.owner, each.digest, each.said_at) for each in passages)
        for tolerance in (timedelta(), CLOCK_TOLERANCE):
            fresh = [each for each in fresh if not claim(each, item, tolerance)]
        tally.skipped[ALREADY_HERE] += len(passages) - len(fresh)
        if fresh:
            turns = [Turn(each.role, each.text, each.speaker, each.said_at) for each in fresh]
            unstored.items.append(item if len(fresh) == len(passages) else replace(item, content=as_messages(turns)))
            unstored.passages.append(fresh)


def _without_ruled(item: Item, bank: Bank, rulings: dict[str, Ruling], tally: Tally) -> Item:
    """Drop the sentences that were ruled wrong: a file's date is its last save, so old lines would look newly said.

    The document that a ruling was made on is left whole, since reconciling recognises that it is being resent.
    """
    content = item.content
    for sentence in sentences(content):
        ruling = rulings.get(wording_digest(sentence.lstrip("-*+• "), bank.salt))
        if ruling and item.document_id not in ruling.document_ids and not bank.isolating(ruling.tags):
            content = content.replace(sentence, "")
            tally.skipped[RULED_WRONG] += 1
    return replace(item, content=content)
