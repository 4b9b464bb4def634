"""Memories that a conversation itself takes back: a "scrap that", a fix that failed, an outcome that was revised."""

from memsift.domain.memory import Memory
from memsift.domain.statement import Quote, Segment
from memsift.retain.journal import Journal

TAKEN_BACK = "what replaced it was taken back"


def resting_on(journal: Journal, quote: Quote | None) -> list[Memory]:
    """The valid memories made from this quote, except those that a person pinned or vouched for."""
    if quote is None:
        return []
    tx = journal.tx
    keys = {link.memory for link in tx.evidence.in_passages([quote.passage]) if link.sentence == quote.words}
    vouched = tx.inspected.vouched(journal.bank.key, keys) if keys else set()
    return [each for each in tx.memories.by_key(keys - vouched).values() if each.state == "valid" and not each.pinned]


def retract(journal: Journal, segment: Segment) -> None:
    """Invalidate what a segment retracts, and reinstate what that had replaced, except guesses in the same episode."""
    for memory in resting_on(journal, segment.withdraws):
        journal.tx.reviews.close(memory.key, journal.now)
        journal.invalidate(memory, segment.why)
        for earlier in journal.tx.memories.replaced_by(memory):
            if earlier.state == "superseded" and (memory.episode is None or earlier.episode != memory.episode):
                journal.reinstate(earlier, TAKEN_BACK)
