"""Finding the other memories that still have the old value after a correction."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.memory import Memory
from memsift.domain.selection import MemoryFilter
from memsift.store.store import Transaction
from memsift.text.changes import ValueChange


@dataclass(frozen=True, slots=True)
class Stale:
    memory: Memory
    mended: str | None
    """The memory's text with the new value. If None, the correction itself would replace the memory."""


def carrying(bank: Bank, old: Memory, text: str, memories: Iterable[Memory]) -> list[Stale]:
    """The memories that still have the value which `old` had before it was corrected to `text`."""
    change = ValueChange.between(old.text, text)
    return [
        Stale(each, change.applied_to(each.text, text) if each.type != "observation" else None)
        for each in (memories if change.old else ())
        if change.is_missed_by(each.text) and bank.same_scope(old, each)
    ]


def find_stale(tx: Transaction, bank: Bank, old: Memory, text: str, now: datetime) -> list[Stale]:
    """The other memories with the old value. An observation is listed only if none of its facts is."""
    found = carrying(bank, old, text, tx.memories.page(bank.key, MemoryFilter(), now).items)
    above = tx.observations.built_on([old.key, *(each.memory.key for each in found)])
    following = {old.key, *(key for keys in above.values() for key in keys)}
    return [each for each in found if each.memory.key not in following]
