"""Undoing an action: either all of its changes or none."""

from memsift.domain.errors import ConflictError
from memsift.domain.history import Action, Actor, Change
from memsift.domain.memory import MISREAD, READ_AGAIN, UNDONE, Memory
from memsift.retain.journal import AS_JSON, Journal
from memsift.retain.transaction import journaled
from memsift.services import Services

CORRECTING = (
    *("edit", "correct", "invalidate", "restore", "pin", "promote", "review", "clean", "unlearn"),
    *("bulk_invalidate", "bulk_restore", "bulk_pin", "bulk_unpin"),
)
"""The actions that `undo` without an id looks for. A retain needs its id, since agents retain all the time."""
_REVERSIBLE = (*CORRECTING, "retain", "append", "refine", "settle")
FINAL = ("erase", "delete_document", "rewind", "clear")
"""Irreversible actions. `undo` without an id stops at one, since the user does not mean an earlier correction."""


def undo(services: Services, bank_id: str, action_id: str | None, actor: Actor) -> tuple[Action, int]:
    """Returns the action that was undone, and how many memories that changed."""
    with journaled(services, bank_id, "undo", actor) as journal:
        tx, bank = journal.tx, journal.bank.key
        action = tx.actions.named(bank, action_id) if action_id else tx.actions.last_not_undone(bank, CORRECTING, FINAL)
        if action is None:
            raise ConflictError("there is no correction to undo")
        if action.name in FINAL:
            raise ConflictError(f"'{action.name}' cannot be undone; to undo an earlier action, give its id")
        if action.undone_at:
            raise ConflictError("that action has been undone already")
        changes = tx.changes.of_action(action.key)
        if action.name not in _REVERSIBLE or not (changes or action.name in ("review", "settle", "clean", "unlearn")):
            raise ConflictError(f"'{action.name}' left nothing that can be undone")
        _mark_unread(journal, action, changes)
        changed = {change.memory for change in reversed(changes) if _reverse(journal, action, change)}
        _reinstate_imported_observations(journal, action, changes)
        tx.rulings.undo(action.key)
        tx.reviews.undo(action.key)
        tx.actions.update(action.key, undone_at=journal.now)
        tx.actions.update(journal.action.key, memory_id=action.memory_id)
    return action, len(changed)


def _reverse(journal: Journal, action: Action, change: Change) -> bool:
    memory = journal.tx.memories.get(change.memory)
    if memory is None or memory.type == "observation":
        return False
    journal.tx.reviews.undo_about(memory.key, action.at)
    if change.before is None and action.name == "clean" and _is_as_made(journal, memory, action):
        journal.remove(memory.key)
        return True
    if change.before is None:
        if memory.state == "superseded" and (memory.reason or "") not in ("replaced", "the user said otherwise"):
            raise ConflictError(f"memory {memory.id} has been corrected since; undo that first")
        journal.tx.reviews.close(memory.key, journal.now)
        journal.invalidate(memory, UNDONE)
        return True
    current = AS_JSON.dump_python(memory, mode="json")
    expected = AS_JSON.validate_python(current | change.after)
    if expected != memory:
        raise ConflictError(f"memory {memory.id} has changed since; undo the later change first")
    journal.revert(memory, change, "undone")
    return True


def _is_as_made(journal: Journal, memory: Memory, action: Action) -> bool:
    return all(each.action in (action.key, journal.action.key) for each in journal.tx.changes.of_memory(memory.key))


def _mark_unread(journal: Journal, action: Action, changes: list[Change]) -> None:
    """Mark the documents that an undone cleaning reread, so that the next cleaning reads them again."""
    if action.name == "clean":
        made = (each.memory for each in changes if each.before is None or each.reason in (READ_AGAIN, *MISREAD))
        documents = {memory.document_id for memory in journal.tx.memories.by_key(made).values()}
        journal.tx.passages.forget_extractor_version(action.bank, documents)


def _reinstate_imported_observations(journal: Journal, action: Action, changes: list[Change]) -> None:
    """Reinstate the observations that the action retired, unless a later action changed another of their facts."""
    tx = journal.tx
    touched = tx.memories.by_key(change.memory for change in changes)
    retired = [key for key, memory in touched.items() if memory.type == "observation" and memory.state != "valid"]
    for key, sources in tx.observations.sources(retired).items():
        facts = tx.memories.by_key(sources).values()
        if all(fact.state == "valid" and fact.text == _text_at(journal, fact, action) for fact in facts):
            journal.reinstate(touched[key], "undone")


def _text_at(journal: Journal, memory: Memory, action: Action) -> str:
    """The memory's text just before the action."""
    since = (change.before or {} for change in journal.tx.changes.of_memory(memory.key) if change.action >= action.key)
    return next((str(before["text"]) for before in since if "text" in before), memory.text)
