"""Finding contradictions between memories that are still waiting for review."""

from collections.abc import Iterable
from datetime import datetime

from memsift.domain.bank import Audience
from memsift.domain.memory import Memory
from memsift.store.store import Transaction


def open_conflicts(
    tx: Transaction, memories: Iterable[Memory], audience: Audience, now: datetime
) -> list[tuple[Memory, Memory]]:
    """The conflicts that involve these memories, as (newer, older). Both are valid and visible to the audience."""
    pairs = [(item.memory, item.other) for item in tx.reviews.open_conflicts(memory.key for memory in memories)]
    if not pairs:
        return []
    seen = tx.memories.seen_by(audience, {key for pair in pairs for key in pair if key})
    valid = {key: memory for key, memory in seen.items() if memory.state_at(now) == "valid"}
    return [_newer_first(valid[one], valid[other]) for one, other in pairs if one in valid and other in valid]


def _newer_first(one: Memory, other: Memory) -> tuple[Memory, Memory]:
    return (one, other) if (one.last_said, one.key) > (other.last_said, other.key) else (other, one)
