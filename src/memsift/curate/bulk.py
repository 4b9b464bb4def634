"""Applying one action to every fact that a filter selects. It requires the token from a preview."""

from dataclasses import dataclass, replace
from typing import Literal

from memsift.curate.actions import invalidate, pin, restore
from memsift.domain.errors import ConflictError
from memsift.domain.history import Action, Actor
from memsift.domain.memory import FACT_TYPES, STATES, Memory
from memsift.domain.selection import MemoryFilter
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import digest
from memsift.text.secrets import mask_secrets

Verb = Literal["invalidate", "restore", "pin", "unpin"]


@dataclass(frozen=True, slots=True)
class BulkPlan:
    memories: list[Memory]
    token: str
    action: Action | None = None


def preview(services: Services, bank_id: str, verb: Verb, wanted: MemoryFilter) -> BulkPlan:
    with services.store.read() as tx:
        return _plan(services, tx, bank_id, verb, wanted)


def apply(
    services: Services, bank_id: str, verb: Verb, wanted: MemoryFilter, token: str, reason: str | None, actor: Actor
) -> BulkPlan:
    _require(preview(services, bank_id, verb, wanted), token)
    services.backups.create_automatic("bulk", services.clock())
    why = reason and mask_secrets(reason)
    with journaled(services, bank_id, f"bulk_{verb}", actor) as journal:
        plan = _require(_plan(services, journal.tx, bank_id, verb, wanted), token)
        for memory in plan.memories:
            if verb in ("pin", "unpin"):
                pin(journal, memory, why, pinned=verb == "pin")
            else:
                (invalidate if verb == "invalidate" else restore)(journal, memory, why)
    return replace(plan, action=journal.action)


def apply_to(services: Services, bank_id: str, verb: Verb, memory_ids: list[str], actor: Actor) -> BulkPlan:
    """Act on memories that were picked one by one, which needs no preview."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        wanted = MemoryFilter(states=STATES, keys=tuple(tx.memories.named(bank.key, each).key for each in memory_ids))
    return apply(services, bank_id, verb, wanted, preview(services, bank_id, verb, wanted).token, None, actor)


def _plan(services: Services, tx: Transaction, bank_id: str, verb: Verb, wanted: MemoryFilter) -> BulkPlan:
    facts = replace(wanted, types=tuple(kind for kind in wanted.types or FACT_TYPES if kind in FACT_TYPES))
    memories = tx.memories.page(tx.banks.named(bank_id).key, facts, services.clock()).items
    return BulkPlan(memories, digest(" ".join([verb, *sorted(memory.id for memory in memories)])))


def _require(plan: BulkPlan, token: str) -> BulkPlan:
    if plan.token != token:
        raise ConflictError("confirm: the filter no longer selects what the preview showed; preview it again")
    return plan
