"""Tools that put a memory right. Each can be undone, and reports whether it worked."""

from memsift.server.mcp.bank import Bank, InBank
from memsift.server.mcp.tools.fields import MemoryId, Reason, Time
from memsift.wire import Json


async def correct(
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
    reply = await bank.post(f"~/memories/{memory_id}/correct", text=text, reason=reason, mend=mend, preview=preview)
    return reply if preview else await _verified(bank, reply)


async def invalidate(bank: InBank, memory_id: MemoryId, reason: Reason = None) -> Json:
    """Take a wrong memory out of recall, and keep it from coming back. It can be restored."""
    return await _verified(bank, await bank.patch(f"~/memories/{memory_id}", state="invalidated", reason=reason))


async def restore(bank: InBank, memory_id: MemoryId, reason: Reason = None) -> Json:
    """Put an invalidated, superseded or expired memory back in recall."""
    return await _verified(bank, await bank.patch(f"~/memories/{memory_id}", state="valid", reason=reason))


async def invalidate_memory(bank: InBank, memory_id: MemoryId, reason: Reason = None, restore: bool = False) -> Json:
    """The same as invalidate, or with `restore` the same as restore."""
    state = "valid" if restore else "invalidated"
    return await _verified(bank, await bank.patch(f"~/memories/{memory_id}", state=state, reason=reason))


async def update_memory(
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
    return await _verified(bank, await bank.patch(f"~/memories/{memory_id}", **change))


async def _verified(bank: Bank, memory: Json) -> Json:
    report = await bank.post("~/verify", action_id=memory["action_id"])
    return memory | {"verification": {"passed": report["passed"], "steps": report["steps"]}}
