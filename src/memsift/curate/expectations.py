"""What should be true of a bank after an action."""

from dataclasses import dataclass, field, replace

from memsift.domain.history import Action
from memsift.domain.memory import Memory
from memsift.language.text import wording
from memsift.store.store import Transaction

MOST_PROBED = 10


@dataclass(slots=True)
class Expectations:
    gone: list[Memory] = field(default_factory=list)
    """Memories as they read before the action: none may be recalled, in these words or in others."""
    present: list[Memory] = field(default_factory=list)
    changes: list[dict[str, object]] = field(default_factory=list)

    @property
    def concerned(self) -> list[Memory]:
        return [*self.gone, *self.present]


def after(tx: Transaction, action: Action) -> Expectations:
    expected = Expectations()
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
            expected.present = [kept for kept in expected.present if kept.key != memory.key]
        elif "text" in before or "state" in before or memory.state == "valid":
            expected.present.append(memory)
        if "text" in before and wording(before["text"]) != wording(memory.text):
            expected.gone.append(replace(memory, text=before["text"]))
    return expected
