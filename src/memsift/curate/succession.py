"""The chain of memories that replaced one another."""

from memsift.domain.memory import Memory
from memsift.store.store import Transaction

_REACH = 25
"""How many memories to follow in each direction."""


def succession(tx: Transaction, memory: Memory) -> list[Memory]:
    """The memory's predecessors, the memory itself and its successors, in that order."""
    line = [memory]
    for later in line:
        if len(line) <= _REACH:
            earlier = sorted(tx.memories.replaced_by(later), key=lambda each: each.true_from, reverse=True)
            line += [each for each in earlier if each not in line][:_REACH]
    line.reverse()
    for _ in range(_REACH):
        successor = line[-1].superseded_by and tx.memories.find(memory.bank, line[-1].superseded_by)
        if not successor or successor in line:
            break
        line.append(successor)
    return line
