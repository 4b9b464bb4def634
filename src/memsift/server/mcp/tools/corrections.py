"""Tools that put a memory right. All but `erase` can be undone, and report whether they worked."""

from memsift.client.requests import Client
from memsift.domain.json import Json
from memsift.server.mcp.tools.arguments import InBank, MemoryId, Reason, Time


def correct(
    bank: InBank,
    memory_id: MemoryId,
    text: str,
    reason: Reason = None,
    mend: bool | list[str] = False,
    preview: bool = False,
) -> Json:
    """Supersede a memory with what holds now ("from now on it's X"). The old one stays as history.

    `stale` lists the other memories that carry the old value; `preview` lists them and changes nothing. `mend` corrects
    them too: all, or those with these ids.
    """
    reply = bank.correct(memory_id, text, reason=reason, mend=mend, preview=preview)
    return reply if preview else _verified(bank, reply)


def invalidate(bank: InBank, memory_id: MemoryId, reason: Reason = None) -> Json:
    """Take a wrong memory out of recall, and keep it from coming back. It can be restored."""
    return _verified(bank, bank.invalidate(memory_id, reason))


def restore(bank: InBank, memory_id: MemoryId, reason: Reason = None) -> Json:
    """Put an invalidated, superseded or expired memory back in recall."""
    return _verified(bank, bank.restore(memory_id, reason))


def invalidate_memory(bank: InBank, memory_id: MemoryId, reason: Reason = None, restore: bool = False) -> Json:
    """The same as invalidate, or with `restore` the same as restore."""
    return _verified(bank, (bank.restore if restore else bank.invalidate)(memory_id, reason))


def update_memory(
    bank: InBank,
    memory_id: MemoryId,
    text: str | None = None,
    context: str | None = None,
    occurred_start: Time = None,
    occurred_end: Time = None,
    mentioned_at: Time = None,
    fact_type: str | None = None,
    entities: list[str] | None = None,
) -> Json:
    """Rewrite a memory that was noted wrongly. It keeps its id. If the fact itself has changed, use correct."""
    times = {"occurred_start": occurred_start, "occurred_end": occurred_end, "mentioned_at": mentioned_at}
    change = {"text": text, "context": context, "fact_type": fact_type, "entities": entities, **times}
    return _verified(bank, bank.update(memory_id, **change))


def erase(
    bank: InBank,
    text: str | None = None,
    memory_id: MemoryId | None = None,
    preview: bool = True,
    also: list[str] | None = None,
) -> Json:
    """Erase some words, or one memory, for good, from memories and sources alike.

    By default it only shows what would go. Show that to the user before calling again with preview false.
    Its look-alikes stay, unless the user says that they should go and they are named in `also`.
    """
    return bank.erase(text=text, memory_id=memory_id, preview=preview, also=also)


def _verified(bank: Client, memory: Json) -> Json:
    report = bank.verify(memory["action_id"])
    return memory | {"verification": {"passed": report["passed"], "steps": report["steps"]}}
