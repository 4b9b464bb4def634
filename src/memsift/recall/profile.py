"""The standing preferences, which apply to a message whether or not it resembles them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from memsift.domain.bank import Bank
from memsift.domain.errors import ModelError
from memsift.domain.memory import LASTING, Memory
from memsift.domain.selection import MemoryFilter, Paging
from memsift.domain.tags import Tags
from memsift.models.encoder import Encoder
from memsift.models.registry import Vector
from memsift.models.transformer import Floats
from memsift.recall.conflicts import open_conflicts
from memsift.recall.patience import catch_up
from memsift.services import Services
from memsift.text.normalize import count_tokens

MOST_PREFERENCES, MOST_TOKENS = 12, 300
CONSIDERED = 2000

_PREFERENCES = Tags(("kind:preference",), "all_strict")
# A taste is recalled when its subject comes up. A rule for the agent's work has no subject, so it needs the room more.
_RULES = (
    "Always answer me in this language.",
    "Keep your replies short and plain.",
    "Format your answers this way.",
    "Use this programming language and style when you write code.",
    "Ask me before you run a command or change a file.",
    "Address me by this name.",
    "Use these units and this date format.",
)
_TASTES = (
    "I love this food and drink.",
    "I enjoy this music, these films and books.",
    "I like this sport and hobby.",
    "I prefer to travel this way.",
    "I like these clothes and colours.",
    "I dislike that place and weather.",
)


def profile(services: Services, bank_id: str, owner: str | None) -> tuple[Bank, list[Memory]]:
    """What the user has asked for in lasting terms, within the caps. Of two that conflict, only the newer."""
    catch_up(services, bank_id)
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        audience = bank.audience(_PREFERENCES, owner)
        found = tx.memories.page(bank.key, MemoryFilter(audience=audience), now, Paging(CONSIDERED)).items
        standing = [
            memory for memory in found if memory.pinned or (memory.origin == "user" and memory.stage in LASTING)
        ]
        vectors = tx.memories.vectors(memory.key for memory in standing)
    likeness = _likeness_to_a_rule(vectors, services.models.encoder.get(wait=0))
    standing.sort(key=lambda memory: (not memory.pinned, -likeness.get(memory.key, 0)))
    standing = standing[: 3 * MOST_PREFERENCES]
    with services.store.read() as tx:
        doubted = {older.key for _, older in open_conflicts(tx, standing, audience, now)}
    return bank, _within_caps([memory for memory in standing if memory.key not in doubted])


def _likeness_to_a_rule(vectors: dict[int, Vector | None], encoder: Encoder | None) -> dict[int, float]:
    if encoder is None:
        return {}
    try:
        rules, tastes = _examples(encoder)
    except ModelError:
        return {}  # The newest go first, then.
    return {
        key: float((rules @ vector.values).max() - (tastes @ vector.values).max())
        for key, vector in vectors.items()
        if vector and vector.encoder == encoder.name
    }


@lru_cache(maxsize=1)
def _examples(encoder: Encoder) -> tuple[Floats, Floats]:
    return np.stack(encoder.encode(_RULES)), np.stack(encoder.encode(_TASTES))


def _within_caps(ranked: Sequence[Memory]) -> list[Memory]:
    chosen, room = [], MOST_TOKENS
    for memory in ranked:
        if (cost := count_tokens(memory.text)) <= room:
            chosen.append(memory)
            room -= cost
    return chosen[:MOST_PREFERENCES]
