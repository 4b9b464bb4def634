"""The entities that a reader can see, and the memories that they tie together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from memsift.domain.bank import EVERYONE
from memsift.domain.memory import Memory
from memsift.domain.selection import MemoryFilter, Page, Paging
from memsift.domain.tags import Group, TagFilter, resolve_fuzzy
from memsift.services import Services
from memsift.store.mentions import Mentions as Mentions


def mentions_in(services: Services, bank_id: str, tags: TagFilter | None = None, owner: str | None = None) -> Mentions:
    """Counts, dates and links cover only the facts that the reader could recall now."""
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        if isinstance(tags, Group):
            tags = resolve_fuzzy(tags, tx.memories.count_tags(bank.key, MemoryFilter(), now))
        mentions = services.indexes.entities.of(bank).mentions(tx.entities, bank, now)
        audience = bank.audience(tags, owner)
        return mentions if audience == EVERYONE else mentions.within(tx.entities.memories_seen_by(bank.key, audience))


def sharing_entities(memories: Sequence[Memory]) -> Iterator[tuple[Memory, Memory, str]]:
    """Chains the memories that name an entity. Rare entities come first, since one that is everywhere says little."""
    naming: dict[str, list[Memory]] = defaultdict(list)
    shown: dict[str, str] = {}
    for memory in memories:
        for entity, name in {name.casefold(): name for name in memory.entities}.items():
            naming[shown.setdefault(entity, name)].append(memory)
    for name, chain in sorted(naming.items(), key=lambda item: len(item[1])):
        yield from ((one, other, name) for one, other in pairwise(chain))


def memories_naming(services: Services, mentions: Mentions, entity_id: str, paging: Paging) -> Page[Memory]:
    keys = mentions.memories(entity_id, paging)
    with services.store.read() as tx:
        found = tx.memories.by_key(keys.items)
    return Page([found[key] for key in keys.items if key in found], keys.total)
