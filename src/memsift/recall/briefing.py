"""What an agent should be told before it answers a message, given what it has been told already."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime

from memsift.domain.bank import Audience, Bank
from memsift.domain.memory import Memory
from memsift.recall.catch_up import catch_up
from memsift.recall.conflicts import open_conflicts
from memsift.recall.query import Query
from memsift.recall.recall import recall
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.normalize import digest

MOST_MEMORIES, MOST_TOKENS, MOST_CONFLICTS = 6, 400, 2
LOOKED_BACK = 20  # In passages.

KnownVersions = Mapping[str, str | None]
"""The version of each memory that the agent has been given, by id; None if it may have lost sight of it."""


@dataclass(frozen=True, slots=True)
class Lapse:
    """A memory that the agent was given, and that no longer holds in that form."""

    id: str
    why: str
    """Its state, or `edited`, or `deleted`."""
    was: Memory | None = None
    instead: Memory | None = None


@dataclass(frozen=True, slots=True)
class Briefing:
    bank: Bank
    memories: list[Memory]
    conflicts: list[tuple[Memory, Memory]]
    lapses: list[Lapse]


def version_of(memory: Memory) -> str:
    """A hash of a memory's text. An agent sends it to say which version it has, without keeping the text."""
    return digest(memory.text, memory.id)[:8]


def brief(services: Services, bank_id: str, query: Query, known: KnownVersions, document_id: str | None) -> Briefing:
    """`document_id` names the conversation, whose last user message stands in for a missing `query.previous`."""
    catch_up(services, bank_id)
    previous = query.previous or (_last_message(services, bank_id, document_id, query.owner) if document_id else "")
    hasty = copy(services)
    hasty.model_wait = 0  # The waiting is done. While the encoder downloads, words alone must do.
    found = recall(hasty, bank_id, replace(query, previous=previous, searches="nothing", max_tokens=MOST_TOKENS))
    best = found.results[:MOST_MEMORIES]
    with services.store.read() as tx:
        now = services.clock()
        # A memory of a project that the session has left still holds.
        lapses = list(_lapses(tx, found.bank, Audience(owners=found.audience.owners), known, now))
        facts = [fact for result in best for fact in result.sources or [result.memory]]
        conflicts = open_conflicts(tx, facts, found.audience, now)[:MOST_CONFLICTS]
    told = {name for name, version in known.items() if version}
    told |= {lapse.instead.id for lapse in lapses if lapse.instead}
    fresh = [result for result in best if result.memory.id not in told]
    services.recalled.extend(memory.key for result in fresh for memory in (result.memory, *result.sources))
    return Briefing(found.bank, [result.memory for result in fresh], conflicts, lapses)


def _last_message(services: Services, bank_id: str, document_id: str, owner: str | None) -> str:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        document = tx.documents.find(bank.key, document_id)
        recent = tx.passages.last(document.key, LOOKED_BACK) if document else []
        theirs = tx.passages.seen_by(bank.audience(owner=owner), (each.key for each in recent if each.role == "user"))
    return theirs[max(theirs)].text if theirs else ""


def _lapses(tx: Transaction, bank: Bank, audience: Audience, known: KnownVersions, now: datetime) -> Iterator[Lapse]:
    for memory_id, version in known.items():
        memory = tx.memories.find(bank.key, memory_id, audience)
        if memory is None:
            yield Lapse(memory_id, "deleted")
        elif (state := memory.state_at(now)) != "valid":
            yield Lapse(memory_id, state, memory, _successor(tx, memory, audience, now))
        elif version and version != version_of(memory):
            yield Lapse(memory_id, "edited", instead=memory)


def _successor(tx: Transaction, memory: Memory, audience: Audience, now: datetime) -> Memory | None:
    found = tx.memories.last_of_chain(memory, audience)
    return found if found and found.state_at(now) == "valid" else None
