"""Explaining one memory: its sources and its history."""

from dataclasses import dataclass
from operator import itemgetter

from memsift.domain.bank import Audience
from memsift.domain.history import Action, Change
from memsift.domain.memory import Memory
from memsift.domain.source import Episode, Passage
from memsift.recall.marking import marked
from memsift.recall.memories import MemoryDetails, with_details
from memsift.services import Services
from memsift.store.store import Transaction

_REACH = 25
"""How many memories to follow in each direction."""


@dataclass(frozen=True, slots=True)
class Explanation:
    memory: Memory
    sources: list[tuple[str, Passage]]
    """The quotes that the memory was made from, each with its passage."""
    episode: Episode | None
    tried: list[Passage]
    replaced: list[Memory]
    successor: Memory | None
    observations: list[Memory]
    facts: list[Memory]
    """An observation's source facts."""
    history: list[tuple[Action, Change]]
    recalls: int
    """Including those that are not yet counted in the store."""
    succession: list[Memory]
    details: dict[int, MemoryDetails]
    """For the memory, what it replaced, its successor, its observations and its facts, by key."""
    texts: dict[int, str]
    """Each source passage's text with its notes, by key."""


def explain(services: Services, bank_id: str, memory_id: str, owner: str | None = None) -> Explanation:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        audience = bank.audience(owner=owner)
        memory = tx.memories.named(bank.key, memory_id, audience)
        under = tx.observations.sources([memory.key]).get(memory.key, [])
        above = tx.observations.built_on([memory.key]).get(memory.key, [])
        earlier = [each.key for each in tx.memories.replaced_by(memory)]
        facts, observations, replaced = (
            list(tx.memories.seen_by(audience, keys).values()) for keys in (under, above, earlier)
        )
        successor = tx.memories.find(bank.key, memory.superseded_by, audience)
        named = list(filter(None, [memory, successor, *replaced, *observations, *facts]))
        sources, episode = _sources(tx, [memory.key, *under], audience), tx.episodes.get(memory.episode)
        return Explanation(
            memory=memory,
            sources=sources,
            episode=episode,
            tried=[each for each in tx.passages.of_episode(episode.key, audience) if each.left_out] if episode else [],
            replaced=replaced,
            successor=successor,
            observations=observations,
            facts=facts,
            history=_history(tx, memory),
            recalls=tx.memories.recalls(memory.key) + services.recalled.copy().count(memory.key),
            succession=_succession(tx, memory),
            details={each.memory.key: each for each in with_details(tx, bank, named, audience)},
            texts=marked(tx, bank, (passage for _, passage in sources)),
        )


def _sources(tx: Transaction, memories: list[int], audience: Audience) -> list[tuple[str, Passage]]:
    links = tx.evidence.of_memories(memories)
    quoted = [(link.sentence, link.passage) for link in links]
    quoted += [(each.words, each.passage) for each in tx.citations.of_evidence(link.key for link in links)]
    passages = tx.passages.seen_by(audience, (key for _, key in quoted))
    in_order = sorted(dict.fromkeys(quoted), key=itemgetter(1))
    return [(words, passages[key]) for words, key in in_order if key in passages]


def _history(tx: Transaction, memory: Memory) -> list[tuple[Action, Change]]:
    changes = tx.changes.of_memory(memory.key)
    actions = tx.actions.by_key(change.action for change in changes)
    return [(actions[change.action], change) for change in changes]


def list_edits(services: Services, bank_id: str, memory_id: str, owner: str | None) -> list[tuple[Action, Change]]:
    """The changes to a memory since it was made."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        memory = tx.memories.named(bank.key, memory_id, bank.audience(owner=owner))
        return [(action, change) for action, change in _history(tx, memory) if change.before]


def _succession(tx: Transaction, memory: Memory) -> list[Memory]:
    """The memory's predecessors, the memory itself and its successors, in that order."""
    line = [memory]
    for later in line:
        if len(line) <= _REACH:
            earlier = sorted(tx.memories.replaced_by(later), key=lambda each: each.true_from, reverse=True)
            line += [each for each in earlier if each not in line][:_REACH]
    line.reverse()
    for _ in range(_REACH):
        successor = line[-1].superseded_by and tx.memories.find(memory.bank, line[-1].superseded_by)
        if not successor or successor in line:
            break
        line.append(successor)
    return line
