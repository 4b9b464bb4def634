"""A snapshot of a bank with its secrets masked: the only input to an audit or a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from memsift.curate.audit.secrets import Exposure, expose
from memsift.domain.bank import Bank
from memsift.domain.history import Feedback, Question, ReviewItem
from memsift.domain.memory import FACT_TYPES, STATES, Evidence, Memory
from memsift.domain.selection import MemoryFilter
from memsift.retain.compare import RulingsInForce
from memsift.retain.extract.windows import feedback_of
from memsift.services import Services
from memsift.store.whole_bank import Cell

Asked = tuple[Question, frozenset[int | None]]


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    bank: Bank
    now: datetime
    memories: list[Memory]
    """The facts, in every state, in the order in which they were said."""
    exposure: Exposure
    evidence: list[Evidence] = field(default_factory=list)
    recalls: dict[int, int] = field(default_factory=dict)
    vouched: set[int] = field(default_factory=set)
    """The memories that a person wrote, edited, restored, approved or chose to keep."""
    rulings: RulingsInForce = field(default_factory=RulingsInForce)
    feedback: list[Feedback] = field(default_factory=list)
    answered: set[Asked] = field(default_factory=set)
    waiting: list[ReviewItem] = field(default_factory=list)

    @cached_property
    def valid(self) -> list[Memory]:
        return [memory for memory in self.memories if memory.state_at(self.now) == "valid"]

    @property
    def is_stored(self) -> bool:
        """False for a remote bank, of which nothing is stored."""
        return bool(self.bank.key)

    @cached_property
    def protected(self) -> set[int]:
        """The memories that a person vouched for, pinned or edited, which only a person may retire."""
        return self.vouched | {memory.key for memory in self.memories if memory.pinned or memory.edited_at}

    @cached_property
    def ruled(self) -> set[int]:
        """The memories that a person has ruled wrong, or answered a question about."""
        asked_about = (key for _, keys in self.answered for key in keys)
        return {key for key in (*(ruling.memory for ruling in self.rulings.in_force), *asked_about) if key}


def asked(question: Question, memory: int, other: int | None = None) -> Asked:
    """A key for a question that ignores the pair's order. Duplicate and conflict questions share a key."""
    return "conflict" if question == "duplicate" else question, frozenset((memory, other))


def of_stored(services: Services, bank_id: str, newest: int | None = None, *, reconsider: bool = False) -> Snapshot:
    """Snapshot a stored bank, up to the memory key `newest`. `reconsider` ignores what was restored or spared."""
    now = services.clock()
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        memories = tx.memories.page(bank.key, MemoryFilter(states=STATES, types=FACT_TYPES), now).items
        memories = [memory for memory in memories if newest is None or memory.key <= newest]
        exposure, evidence = expose(tx.whole_bank.cells(bank.key)), tx.evidence.of_memories(m.key for m in memories)
        answered = tx.reviews.answered(bank.key, but="dismiss" if reconsider else "")
        kept = set() if reconsider else tx.inspected.vouched(bank.key) | tx.inspected.kept_in_review(bank.key)
        return Snapshot(
            bank=bank,
            now=now,
            memories=_in_order(memories, exposure),
            exposure=exposure,
            evidence=[exposure.applied("evidence", link) for link in evidence],
            recalls=tx.inspected.recalls(bank.key),
            vouched=kept | {link.memory for link in evidence if link.promoted},
            rulings=RulingsInForce.of(tx, bank),
            feedback=feedback_of(tx, bank),
            answered={asked(item.question, item.memory, item.other) for item in answered},
            waiting=tx.reviews.open(bank.key).items,
        )


def of_listed(bank: Bank, memories: Sequence[Memory], now: datetime) -> Snapshot:
    """Snapshot a remote server's list of memories. Each must have a distinct key."""
    exposure = expose(
        Cell("memories", memory.key, column, "prose", value, None, memory.key)
        for memory in memories
        for column in ("text", "context", "metadata", "tags", "reason", "document_id")
        if (value := getattr(memory, column))
    )
    facts = [memory for memory in memories if memory.type in FACT_TYPES]
    return Snapshot(bank=bank, now=now, memories=_in_order(facts, exposure), exposure=exposure)


def _in_order(memories: Sequence[Memory], exposure: Exposure) -> list[Memory]:
    shown = (exposure.applied("memories", memory) for memory in memories)
    return sorted(shown, key=lambda memory: (memory.true_from, memory.key))
