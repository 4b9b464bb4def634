"""Reading the audit trail."""

from dataclasses import dataclass
from datetime import datetime

from memsift.curate.undo import CORRECTING
from memsift.domain.history import Action
from memsift.domain.memory import Memory
from memsift.domain.selection import ALL, Page, Paging, Window
from memsift.services import Services

CHANGES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class History:
    """A page of actions, with the memories that they name, the actions that they undid and their first changes."""

    actions: Page[Action]
    memories: dict[str, Memory]
    undone: dict[datetime | None, Action]
    changed: dict[int, Page[Memory]]


def list_actions(
    services: Services, bank_id: str, window: Window | None = None, paging: Paging = ALL, **equal: str | None
) -> Page[Action]:
    with services.store.read() as tx:
        return tx.actions.page(tx.banks.named(bank_id).key, window, paging, **equal)


def document_changes(services: Services, bank_id: str, document_id: str, paging: Paging) -> Page[Action]:
    actions = list_actions(services, bank_id, document_id=document_id).items
    return paging.of([action for action in actions if action.name != "export"])


def get_action(services: Services, bank_id: str, action_id: str, paging: Paging = ALL) -> tuple[Action, Page[Memory]]:
    """An action, and the memories that it changed."""
    with services.store.read() as tx:
        action = tx.actions.named(tx.banks.named(bank_id).key, action_id)
        return action, tx.memories.changed_by(action.key, paging)


def get_history(services: Services, bank_id: str, paging: Paging) -> History:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        page = tx.actions.page(bank.key, paging=paging)
        memories = tx.memories.by_id(bank.key, (each.memory_id for each in page.items))
        undone = tx.actions.undone_by(bank.key, (each for each in page.items if each.name == "undo"))
        corrections = (each for each in page.items if each.name in (*CORRECTING, "undo"))
        changed = {each.key: tx.memories.changed_by(each.key, Paging(CHANGES_SHOWN)) for each in corrections}
    return History(page, memories, undone, changed)
