"""Filling in missing vectors: for text that changed, arrived while offline, or was encoded by another encoder."""

from collections.abc import Collection

from memsift.services import Services

AT_ONCE = 16
MOST_AWAITED = 64


def embed(services: Services, keys: Collection[int]) -> bool:
    """Encode memories now, and return whether that worked. Any beyond MOST_AWAITED are left to the worker."""
    if not keys:
        return False
    with services.store.read() as tx:
        lacking = list(tx.memories.by_key(sorted(keys)[:MOST_AWAITED]).values())
    vectors = services.models.encode([memory.text for memory in lacking], services.model_wait)
    if not any(vectors):
        return False
    for bank in {memory.bank for memory in lacking}:
        with services.store.write(bank) as tx:
            current = tx.memories.by_key(memory.key for memory in lacking if memory.bank == bank)
            for memory, vector in zip(lacking, vectors, strict=True):
                if (found := current.get(memory.key)) and (found.bank, found.text) == (bank, memory.text):
                    tx.memories.save(found, found, vector)
    return True


def fill_vectors(services: Services) -> bool:
    """Encode a batch of memories that lack vectors, and return whether there may be more."""
    encoder = services.models.encoder.get(wait=0)
    if encoder is None:
        return False
    with services.store.read() as tx:
        lacking = tx.memories.without_vector(encoder.name, AT_ONCE)
    return embed(services, [memory.key for memory in lacking])


def fill_ruling_vectors(services: Services) -> bool:
    """Encode rulings that lack vectors. Without one, a ruling cannot block a paraphrase."""
    encoder = services.models.encoder.get(wait=0)
    with services.store.read() as tx:
        lacking = tx.rulings.without_vector(encoder.name, MOST_AWAITED) if encoder else []
    vectors = services.models.encode([ruling.text or "" for ruling in lacking], wait=0)
    if not any(vectors):
        return False
    for ruling, vector in zip(lacking, filter(None, vectors), strict=True):
        with services.store.write(ruling.bank) as tx:
            tx.rulings.give_vector(ruling, vector)
    return True
