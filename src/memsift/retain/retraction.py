"""Taking back what a conversation said: a statement that a later turn retracts, or its last turns altogether."""

from collections.abc import Sequence

from memsift.domain.memory import Memory
from memsift.domain.source import Document, Passage
from memsift.domain.statement import Quote, Segment
from memsift.retain.journal import Journal
from memsift.retain.support import drop_passages
from memsift.text.transcripts import Turn, write_turns

TAKEN_BACK = "what replaced it was taken back"
LONGEST_EXCHANGE = 2000  # Passages.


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


def last_exchange(journal: Journal, document: Document) -> list[Passage]:
    """The passages from the user's last message onwards."""
    passages = journal.tx.passages.last(document.key, LONGEST_EXCHANGE)
    opens = [
        at for at, each in enumerate(passages) if each.role == "user" and (not at or passages[at - 1].role != "user")
    ]
    return passages[opens[-1] :] if opens else []


def take_back(journal: Journal, passages: Sequence[Passage]) -> None:
    """Delete passages and the memories that only they support, reinstating what they had replaced or retracted."""
    tx, keys = journal.tx, [passage.key for passage in passages]
    if not passages:
        return
    drop_passages(journal, passages)
    _reverse_retractions(journal, passages)
    for key in {passage.part for passage in passages if passage.part}:
        rest = [each for each in tx.passages.of_part(key) if each.key not in keys]
        if rest:
            text = write_turns([Turn(each.role, each.text, each.speaker, each.said_at) for each in rest], as_json=True)
            tx.parts.update(key, text=text, length=len(text))
        else:
            tx.parts.delete([key])


def _reverse_retractions(journal: Journal, passages: Sequence[Passage]) -> None:
    """Undo the passages' retractions. These leave no memory, so they are found in the history of their retain."""
    tx, since = journal.tx, min(passage.recorded_at for passage in passages)
    for action in tx.actions.page(journal.bank.key, document_id=passages[0].document_id).items:
        is_theirs = action.name in ("retain", "append") and action.at >= since
        for change in reversed(tx.changes.of_action(action.key)) if is_theirs else ():
            memory, state = tx.memories.get(change.memory), change.after.get("state")
            if memory and memory.state == state and (state == "invalidated" or change.reason == TAKEN_BACK):
                journal.revert(memory, change, "the turn was taken back")
