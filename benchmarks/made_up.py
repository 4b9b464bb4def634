"""Large banks made from a corpus's records.

Each memory joins the first half of one to the second half of another. Its vector is the sum of theirs, with noise.
"""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from itertools import islice

import numpy as np

from memsift.domain.memory import Memory
from memsift.models.encoder import unit
from memsift.models.registry import Models, Vector
from memsift.settings import Settings
from memsift.store import tables
from memsift.store.memories import vector_columns
from memsift.store.terms import terms_of
from memsift.text.entities import find_entities
from memsift.text.normalize import fold

NOISE, TURNS = 0.3, 20
TEAMS, USERS = 10, 200


def made_up(items, vectors, bank, count, labels):
    """Rows of `memories`, in conversations that are spread evenly over the corpus's own stretch of time."""
    random = np.random.default_rng(count)
    times = [datetime.fromisoformat(item["timestamp"]) for item in items]
    first, pause = min(times), (max(times) - min(times)) / (count / TURNS)
    for number, pair in enumerate(random.integers(len(items), size=(count, 2))):
        talk, turn = divmod(number, TURNS)
        text = _halves(items[pair[0]]["content"])[0] + _halves(items[pair[1]]["content"])[1]
        blend = unit(vectors[pair[0]].values + vectors[pair[1]].values)
        vector = Vector(vectors[0].encoder, unit(blend + NOISE * unit(random.standard_normal(len(blend), np.float32))))
        at = first + talk * pause + timedelta(seconds=turn)
        memory = Memory(
            bank=bank,
            text=text,
            **labels,
            entities=find_entities(text),
            tags=[f"team:{talk % TEAMS}", f"user:{talk % USERS}"],
            **dict.fromkeys(("said_at", "recorded_at", "true_from", "updated_at"), at),
        )
        row = {name: value for name, value in asdict(memory).items() if name != "key"}
        yield row | vector_columns(vector) | {"folded": fold(text), "terms": terms_of(memory), "revision": 1}


def _halves(text):
    middle = len(text) // 2
    middle = max(text.rfind(" ", middle // 2, middle + 1), 0) or middle
    return text[:middle], text[middle:]


def fill(store, items, sizes, **labels):
    """Straight into the table, since encoding so many would take an hour. A bank that is there already is kept."""
    vectors = None
    for name, size in sizes.items():
        with store.write() as tx:
            bank = tx.banks.find_or_add(name, datetime.now(UTC))
        if bank.revision:
            continue
        vectors = vectors or Models(Settings.load()).encode([item["content"] for item in items])
        rows = made_up(items, vectors, bank.key, size, labels)
        with store.database.write() as connection:
            while batch := list(islice(rows, 2000)):
                connection.execute(tables.memories.insert().values(recalls=0), batch)
            connection.execute(tables.banks.update().where(tables.banks.c.key == bank.key).values(revision=1))
