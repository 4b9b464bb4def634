"""Explaining one memory: its sources and its history."""

from dataclasses import dataclass
from operator import itemgetter

from memsift.curate.succession import succession
from memsift.domain.bank import Audience, Bank
from memsift.domain.history import Action, Change
from memsift.domain.memory import Memory
from memsift.domain.source import Episode, Passage
from memsift.recall.marking import marked
from memsift.recall.memories import MemoryDetails, with_details
from memsift.services import Services
from memsift.store.store import Transaction


@dataclass(frozen=True, slots=True)
class Account:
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


def explain(tx: Transaction, bank: Bank, memory_id: str, audience: Audience) -> Account:
    memory = tx.memories.named(bank.key, memory_id, audience)
    facts = tx.observations.sources([memory.key]).get(memory.key, [])
    observations = tx.observations.built_on([memory.key]).get(memory.key, [])
    links = tx.evidence.of_memories([memory.key, *facts])
    quoted = [(link.sentence, link.passage) for link in links]
    quoted += [(each.words, each.passage) for each in tx.citations.of_evidence(link.key for link in links)]
    passages = tx.passages.seen_by(audience, (key for _, key in quoted))
    episode = tx.episodes.get(memory.episode)
    replaced = (earlier.key for earlier in tx.memories.replaced_by(memory))
    return Account(
        memory=memory,
        sources=[
            (words, passages[key]) for words, key in sorted(dict.fromkeys(quoted), key=itemgetter(1)) if key in passages
        ],
        episode=episode,
        tried=[each for each in tx.passages.of_episode(episode.key, audience) if each.left_out] if episode else [],
        replaced=list(tx.memories.seen_by(audience, replaced).values()),
        successor=tx.memories.find(bank.key, memory.superseded_by, audience),
        observations=list(tx.memories.seen_by(audience, observations).values()),
        facts=list(tx.memories.seen_by(audience, facts).values()),
        history=history(tx, memory),
        recalls=tx.memories.recalls(memory.key),
    )


def history(tx: Transaction, memory: Memory) -> list[tuple[Action, Change]]:
    changes = tx.changes.of_memory(memory.key)
    actions = tx.actions.by_key(change.action for change in changes)
    return [(actions[change.action], change) for change in changes]


@dataclass(frozen=True, slots=True)
class Explanation:
    account: Account
    details: dict[int, MemoryDetails]
    """For every memory in the account, by key."""
    texts: dict[int, str]
    """Each source passage's text with its notes, by key."""
    succession: list[Memory]
    recalls: int
    """Including those that are not yet counted in the store."""


def get_explanation(services: Services, bank_id: str, memory_id: str, owner: str | None = None) -> Explanation:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        account = explain(tx, bank, memory_id, audience := bank.audience(owner=owner))
        named = [account.memory, account.successor, *account.replaced, *account.observations, *account.facts]
        details = {each.memory.key: each for each in with_details(tx, bank, list(filter(None, named)), audience)}
        texts = marked(tx, bank, (passage for _, passage in account.sources))
        recalls = account.recalls + services.recalled.copy().count(account.memory.key)
        return Explanation(account, details, texts, succession(tx, account.memory), recalls)


def list_edits(services: Services, bank_id: str, memory_id: str, owner: str | None) -> list[tuple[Action, Change]]:
    """The changes to a memory since it was made."""
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        memory = tx.memories.named(bank.key, memory_id, bank.audience(owner=owner))
        return [(action, change) for action, change in history(tx, memory) if change.before]
