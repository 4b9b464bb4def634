"""Reading memories together with their evidence, their source facts and their successors."""

from collections.abc import Collection
from dataclasses import dataclass

from memsift.domain.bank import EVERYONE, Audience, Bank
from memsift.domain.memory import Memory
from memsift.services import Services
from memsift.store.store import Transaction


@dataclass(frozen=True, slots=True)
class MemoryDetails:
    memory: Memory
    proofs: int
    """How many passages support a fact, or how many facts support an observation."""
    facts: list[Memory]
    successor: Memory | None


def get_memory(services: Services, bank_id: str, memory_id: str, owner: str | None = None) -> MemoryDetails:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        audience = bank.audience(owner=owner)
        return with_details(tx, bank, [tx.memories.named(bank.key, memory_id, audience)], audience)[0]


def details_of(services: Services, bank_id: str, memories: Collection[Memory]) -> list[MemoryDetails]:
    with services.store.read() as tx:
        return with_details(tx, tx.banks.named(bank_id), memories)


def with_details(
    tx: Transaction, bank: Bank, memories: Collection[Memory], audience: Audience = EVERYONE
) -> list[MemoryDetails]:
    keys = [memory.key for memory in memories]
    proofs, sources = tx.evidence.counts(keys), tx.observations.sources(keys)
    facts = tx.memories.by_key(key for under in sources.values() for key in under)
    successors = tx.memories.by_id(bank.key, (memory.superseded_by for memory in memories), audience)
    details = []
    for memory in memories:
        under = [facts[key] for key in sources.get(memory.key, [])]
        successor = successors.get(memory.superseded_by or "")
        details.append(MemoryDetails(memory, proofs.get(memory.key) or len(under), under, successor))
    return details
