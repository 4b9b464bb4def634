"""Reading memories, and clearing them."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import Depends

from memsift.curate import banks, why
from memsift.domain.bank import Bank
from memsift.domain.errors import InvalidError
from memsift.domain.memory import STATES, Memory, MemoryType
from memsift.domain.selection import MemoryFilter
from memsift.domain.tags import TagMatch, tag_filter
from memsift.recall.marking import marked
from memsift.server.api import shapes
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Dated, Json, MemoryId, OwnerParameter, Paged, TagsParameter, Who, uuid_in
from memsift.store.store import Transaction

routes = router(tag="Memory")

TimeField = Literal["created_at", "updated_at", "mentioned_at", "occurred_start", "occurred_end"]
TIME_COLUMNS = {"created_at": "recorded_at", "mentioned_at": "said_at"}
_STATES = {
    "invalidated": STATES[1:],
    "all": STATES,
    "valid": STATES[:1],
    "superseded": ("superseded",),
    "expired": ("expired",),
}


class Selection:
    """The list's filters, which bulk actions take too."""

    def __init__(
        self,
        dates: Dated,
        type: str | None = None,
        q: str | None = None,
        state: str | None = None,
        document_id: str | None = None,
        entity_id: str | None = None,
        consolidation_state: str | None = None,
        tags: TagsParameter = None,
        tags_match: TagMatch = "any",
        time_field: TimeField | None = None,
        owner: OwnerParameter = None,
    ) -> None:
        if (state or "valid") not in _STATES:
            raise InvalidError(f"state: expected one of {', '.join(_STATES)}")
        if consolidation_state not in (None, "", "pending", "done", "failed"):
            raise InvalidError("consolidation_state: expected one of pending, done, failed")
        self._tags, self._owner = tag_filter(tags, tags_match), owner
        self._entity = entity_id and uuid_in("entity_id", entity_id)
        self._wanted = MemoryFilter(
            states=_STATES[state or "valid"],
            types=(type,) if type else None,
            words=q,
            document_id=document_id or None,
            # Consolidating is part of each write, so nothing is ever pending or failed.
            keys=() if consolidation_state in ("pending", "failed") else None,
            window=dates.on(time_field and TIME_COLUMNS.get(time_field, time_field), "recorded_at"),
        )

    def within(self, tx: Transaction, bank: Bank) -> MemoryFilter:
        wanted = replace(self._wanted, audience=bank.audience(self._tags, self._owner))
        if self._entity and wanted.keys is None:
            return replace(wanted, keys=tx.memories.naming(bank.key, self._entity))
        return wanted


Selected = Annotated[Selection, Depends()]


@routes.get("/memories/list")
def list_memories(bank_id: str, selection: Selected, paging: Paged, services: App) -> Json:
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        wanted = selection.within(tx, bank)
        page = tx.memories.page(bank.key, wanted, now, paging)
        rows = shapes.memories(tx, bank, page.items, now)
        successors = tx.memories.by_id(bank.key, (each.superseded_by for each in page.items), wanted.audience)
    for row in rows:
        successor = successors.get(row["superseded_by"])
        row |= {"entities": ", ".join(row["entities"]), "superseded_by_text": successor and successor.text}
    return shapes.envelope(rows, page.total, paging)


@routes.get("/memories/{memory_id}")
def get_memory(bank_id: str, memory: MemoryId, services: App, owner: OwnerParameter = None) -> Json:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        found = tx.memories.named(bank.key, memory, bank.audience(owner=owner))
        return shapes.memories(tx, bank, [found], services.clock())[0]


@routes.get("/memories/{memory_id}/history")
def memory_history(bank_id: str, memory: MemoryId, services: App, owner: OwnerParameter = None) -> list[Json]:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        found = tx.memories.named(bank.key, memory, bank.audience(owner=owner))
        return [shapes.history_entry(action, change) for action, change in why.history(tx, found) if change.before]


@routes.get("/memories/{memory_id}/why")
def explain_memory(bank_id: str, memory: MemoryId, services: App, owner: OwnerParameter = None) -> Json:
    """Its sources and episode, what it replaced, what is built on it, its history, and how often it was recalled."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        account = why.explain(tx, bank, memory, bank.audience(owner=owner))
        texts = marked(tx, bank, (passage for _, passage in account.sources))

        def shown(memories: list[Memory]) -> list[Json]:
            return shapes.memories(tx, bank, memories, services.clock())

        tried = [shapes.chunk(bank, passage) for passage in account.tried]
        return {
            "memory": shown([account.memory])[0],
            "sources": [shapes.chunk(bank, p, texts[p.key]) | {"sentence": words} for words, p in account.sources],
            "episode": account.episode and {"problem": account.episode.problem, "tried": tried},
            "replaced": shown(account.replaced),
            "replaced_by": account.successor and shown([account.successor])[0],
            "observations": shown(account.observations),
            "facts": shown(account.facts),
            "history": [shapes.history_entry(action, change) for action, change in account.history],
            "recall_count": account.recalls + services.recalled.copy().count(account.memory.key),
        }


@routes.delete("/memories")
def clear_memories(bank_id: str, services: App, actor: Who, type: MemoryType | None = None) -> Json:
    count = banks.clear(services, bank_id, type, actor)
    return {"success": True, "message": f"Deleted {count} memories", "deleted_count": count}
