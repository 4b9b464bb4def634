"""What a bank has learned from its owner, and making it forget an example."""

from dataclasses import dataclass

from memsift.domain.errors import NotFoundError
from memsift.domain.history import Action, Actor, Feedback
from memsift.domain.selection import Page, Paging
from memsift.domain.source import Passage
from memsift.retain.extract.feedback import LIKE_REJECTED
from memsift.retain.transaction import journaled
from memsift.services import Services


@dataclass(frozen=True, slots=True)
class Learned:
    is_on: bool
    examples: list[Feedback]
    left_out: Page[Passage]
    """The messages that were left out because of the examples, newest first."""


def learned(services: Services, bank_id: str, paging: Paging) -> Learned:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        left_out = tx.passages.left_out_for(bank.key, LIKE_REJECTED, paging)
        return Learned(bank.config.learn_from_feedback, tx.feedback.of(bank.key), left_out)


def unlearn(services: Services, bank_id: str, memory_id: str, actor: Actor) -> Action:
    """Stop using a memory as a feedback example. The memory itself does not change."""
    with journaled(services, bank_id, "unlearn", actor) as journal:
        tx = journal.tx
        memory = tx.memories.named(journal.bank.key, memory_id)
        if all(each.memory_id != memory.id for each in tx.feedback.of(journal.bank.key)):
            raise NotFoundError("Example", memory_id)
        tx.actions.update(journal.action.key, memory_id=memory.id)
    return journal.action
