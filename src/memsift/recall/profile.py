"""The standing preferences, which apply to a message whether or not it resembles them."""

import math
from collections.abc import Sequence
from functools import partial

from memsift.domain.bank import Bank
from memsift.domain.memory import LASTING, Memory
from memsift.domain.projects import IN_PROJECT, project_of, seen_from
from memsift.domain.selection import MemoryFilter, Paging
from memsift.domain.tags import Tags
from memsift.models.rules import generality
from memsift.recall.catch_up import catch_up
from memsift.recall.conflicts import open_conflicts
from memsift.services import Services
from memsift.text.normalize import count_tokens
from memsift.text.rules import is_for_this_project, is_standing_rule

MOST_PREFERENCES, MOST_TOKENS = 12, 300
CONSIDERED = 2000
GENERAL = 0.35
"""The probability from which a preference counts as a general rule. Any other is recalled when its subject comes up."""

GENERAL_IF_SAID_SO = 0.2
"""The same for a rule that begins with words such as "always" or "from now on"."""

CONVENTION = 0.01
"""The importance of a fact that the user gave as the project's own. Any rule comes before it."""

_CODING_AGENTS = ("claude-code", "codex")
_CONSIDERED_TAGS = Tags(("kind:preference", IN_PROJECT), "any_strict")


def profile(services: Services, bank_id: str, owner: str | None, project: str) -> tuple[Bank, list[Memory]]:
    """The user's general rules, the most important first, within the caps. Of two that conflict, only the newer."""
    catch_up(services, bank_id)
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        audience = bank.audience(seen_from(project, _CONSIDERED_TAGS), owner)
        found = tx.memories.page(bank.key, MemoryFilter(audience=audience), now, Paging(CONSIDERED)).items
    importance = partial(_importance, in_project=bool(project))
    standing = sorted(filter(importance, found), key=importance, reverse=True)[: 3 * MOST_PREFERENCES]
    with services.store.read() as tx:
        doubted = {older.key for _, older in open_conflicts(tx, standing, audience, now)}
    return bank, _within_caps([memory for memory in standing if memory.key not in doubted])


def _importance(memory: Memory, *, in_project: bool) -> float:
    """How much a memory belongs in a system prompt: zero if not at all, and most if a person pinned it."""
    if memory.pinned:
        return math.inf
    if memory.origin != "user" or memory.stage not in LASTING:
        return 0
    if memory.kind != "preference":  # "This repo uses pnpm" is a rule too, if there is room.
        return CONVENTION if is_for_this_project(memory.text) else 0
    rule = generality(memory.text)
    # "Always use tabs" bears on any session of a coding agent, though no prompt may mention it.
    is_for_code = in_project or memory.metadata.get("platform") in _CODING_AGENTS
    least = GENERAL if not is_standing_rule(memory.text) else 0 if is_for_code else GENERAL_IF_SAID_SO
    return rule.general + 2 * rule.vital + CONVENTION if rule.general >= least or project_of(memory.tags) else 0


def _within_caps(ranked: Sequence[Memory]) -> list[Memory]:
    chosen, room = [], MOST_TOKENS
    for memory in ranked:
        if (cost := count_tokens(memory.text)) <= room:
            chosen.append(memory)
            room -= cost
    return chosen[:MOST_PREFERENCES]
