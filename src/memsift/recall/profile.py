"""The standing preferences, which apply to a message whether or not it resembles them."""

import math
from collections.abc import Sequence

from memsift.domain.bank import Bank
from memsift.domain.memory import LASTING, Memory
from memsift.domain.projects import project_of, seen_from
from memsift.domain.selection import MemoryFilter, Paging
from memsift.domain.tags import Tags
from memsift.models.rules import generality
from memsift.recall.catch_up import catch_up
from memsift.recall.conflicts import open_conflicts
from memsift.services import Services
from memsift.text.normalize import count_tokens

MOST_PREFERENCES, MOST_TOKENS = 12, 300
CONSIDERED = 2000
GENERAL = 0.35
"""The probability from which a preference counts as a general rule. Any other is recalled when its subject comes up."""

_PREFERENCES = Tags(("kind:preference",), "all_strict")


def profile(services: Services, bank_id: str, owner: str | None, project: str) -> tuple[Bank, list[Memory]]:
    """The user's general rules, the most important first, within the caps. Of two that conflict, only the newer."""
    catch_up(services, bank_id)
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        audience = bank.audience(seen_from(project, _PREFERENCES), owner)
        found = tx.memories.page(bank.key, MemoryFilter(audience=audience), now, Paging(CONSIDERED)).items
    standing = sorted(filter(_importance, found), key=_importance, reverse=True)[: 3 * MOST_PREFERENCES]
    with services.store.read() as tx:
        doubted = {older.key for _, older in open_conflicts(tx, standing, audience, now)}
    return bank, _within_caps([memory for memory in standing if memory.key not in doubted])


def _importance(memory: Memory) -> float:
    """How much a memory belongs in a system prompt: zero if not at all, and most if a person pinned it."""
    if memory.pinned:
        return math.inf
    rule = generality(memory.text)
    # A project's rule is only offered inside it, where it is as general as any.
    is_general = rule.general >= GENERAL or project_of(memory.tags)
    is_standing = memory.origin == "user" and memory.stage in LASTING and is_general
    return rule.general + 2 * rule.vital if is_standing else 0


def _within_caps(ranked: Sequence[Memory]) -> list[Memory]:
    chosen, room = [], MOST_TOKENS
    for memory in ranked:
        if (cost := count_tokens(memory.text)) <= room:
            chosen.append(memory)
            room -= cost
    return chosen[:MOST_PREFERENCES]
