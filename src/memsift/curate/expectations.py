"""What should be true of a bank after an action."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from memsift.domain.bank import Bank
from memsift.domain.history import Action
from memsift.domain.memory import FACT_TYPES, Memory
from memsift.domain.selection import MemoryFilter, Paging
from memsift.domain.source import CORRECTION
from memsift.store.store import Transaction
from memsift.text.details import figures
from memsift.text.normalize import wording

MOST_PROBED, _NEIGHBOURS = 10, 5


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    failures: list[str]


@dataclass(slots=True)
class Expectations:
    gone: list[Memory] = field(default_factory=list)
    """Memories as they read before the action: none may be recalled, in these words or in others."""
    present: list[Memory] = field(default_factory=list)
    changes: list[dict[str, object]] = field(default_factory=list)
    replaced: list[tuple[Memory, Memory]] = field(default_factory=list)
    """A memory whose value no longer holds, and the one that has the right value."""

    @property
    def concerned(self) -> list[Memory]:
        return [*self.gone, *self.present]


def after(tx: Transaction, action: Action) -> Expectations:
    expected = Expectations()
    present: dict[int, Memory] = {}
    changes = tx.changes.of_action(action.key)
    memories = tx.memories.by_key(change.memory for change in changes)
    for change in changes:
        memory, before = memories[change.memory], change.before or {}
        if memory.type == "observation":
            continue
        expected.changes.append(
            {"memory_id": memory.id, "before": change.before, "after": change.after or {"text": memory.text}}
        )
        if change.after.get("state", "valid") != "valid":
            expected.gone.append(memory)
            present.pop(memory.key, None)
        elif (
            "text" in before or "state" in before or (memory.state_at(action.at) if before else memory.state) == "valid"
        ):
            present[memory.key] = memory
        if "text" in before and wording(before["text"]) != wording(memory.text):
            expected.gone.append(replace(memory, text=before["text"]))
            expected.replaced.append((expected.gone[-1], memory))
        successor = tx.memories.find(memory.bank, change.after.get("superseded_by"))
        # Other actions also supersede a duplicate, whose words are no old value.
        if successor and (action.name == "correct" or (action.name == "review" and _differ(memory, successor))):
            expected.replaced.append((memory, successor))
        if memory.key in present and (rival := _rival(tx, memory, before.get("superseded_by"))):
            expected.replaced.append((rival, memory))
    return replace(expected, present=list(present.values()))


def _rival(tx: Transaction, restored: Memory, successor_id: str | None) -> Memory | None:
    """The memory that had replaced a restored one, unless both may be true, as after a wrong replacement."""
    successor = tx.memories.find(restored.bank, successor_id)
    latest = (successor and tx.memories.last_of_chain(successor)) or successor
    if not (successor and latest) or latest.key == restored.key:
        return None
    is_correction = (successor.document_id or "").startswith(CORRECTION)
    return latest if is_correction or _differ(latest, restored) else None


def _differ(one: Memory, other: Memory) -> bool:
    return bool(figures(one.text) - figures(other.text) and figures(other.text) - figures(one.text))


def neighbours(
    tx: Transaction, bank: Bank, expected: Expectations, documents: list[str], now: datetime
) -> list[Memory]:
    """Facts that the action should not have affected: from the documents that it touched, or else the newest."""
    touched = [*documents, *filter(None, (memory.document_id for memory in expected.concerned))]
    concerned = {memory.key for memory in expected.concerned}
    found: dict[int, Memory] = {}
    for document_id in [*list(dict.fromkeys(touched))[:MOST_PROBED], None]:
        wanted = MemoryFilter(types=FACT_TYPES, document_id=document_id)
        facts = tx.memories.page(bank.key, wanted, now, Paging(_NEIGHBOURS + len(concerned))).items
        found |= {fact.key: fact for fact in facts if fact.key not in concerned}
        if len(found) >= _NEIGHBOURS:
            break
    return list(found.values())[:_NEIGHBOURS]
