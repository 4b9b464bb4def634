"""Indexing passages for source search."""

from collections.abc import Collection
from itertools import islice

from memsift.domain.source import Passage
from memsift.services import Services
from memsift.store.passage_entries import PassageEntry
from memsift.text.sentences import pieces

LONGEST_PIECE, MOST_PIECES = 500, 12
AT_ONCE, BY_WORDS_AT_ONCE = 16, 200


def enter(services: Services, keys: Collection[int], *, by_meaning: bool = True) -> bool:
    """Index passages by their words and, if there is an encoder, by meaning. False if they got no vectors."""
    with services.store.read() as tx:
        passages = list(tx.passages.by_key(keys).values())
    encoder = services.models.encoder.get(wait=0) if by_meaning else None
    cut = [pieces_of(passage) if encoder else [] for passage in passages]
    vectors = services.models.encode([piece for each in cut for piece in each], wait=0) if encoder else []
    name, made = encoder.name if encoder and all(vectors) else "", filter(None, vectors)
    entries = [
        PassageEntry.of(passage, name, [*islice(made, len(own))]) for passage, own in zip(passages, cut, strict=True)
    ]
    for bank in {passage.bank for passage in passages}:
        with services.store.write(bank) as tx:
            # One that was erased meanwhile must leave no trace.
            digests = {key: each.digest for key, each in tx.passages.by_key(keys).items() if each.bank == bank}
            current = {passage.key for passage in passages if digests.get(passage.key) == passage.digest}
            tx.passage_entries.put([entry for entry in entries if entry.passage in current])
    return bool(name)


class Indexer:
    """A background chore that indexes imported passages, and encodes passages again when the encoder changes."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._entered = 0
        """Every passage up to this key has an entry."""
        self._newest, self._writes = 0, frozenset[str]()
        """The newest key at an earlier look, and the writes open then, which may yet commit lower keys."""

    def __call__(self) -> bool:
        services, encoder = self._services, self._services.models.encoder.get(wait=0)
        have_ended = not self._writes or self._writes.isdisjoint(services.store.database.open_writes())
        with services.store.read() as tx:
            missing, newest = tx.passage_entries.missing(self._entered, BY_WORDS_AT_ONCE), tx.passages.newest_key()
            lacking = tx.passage_entries.without_vectors(encoder.name, AT_ONCE) if encoder else []
        if have_ended:
            self._entered = min(self._newest, missing[0] - 1 if missing else newest)
            self._newest, self._writes = newest, services.store.database.open_writes()
        if missing:  # Words come first, since they cost little.
            enter(services, missing, by_meaning=False)
        return bool(missing) or (bool(lacking) and enter(services, lacking))


def pieces_of(passage: Passage) -> list[str]:
    """What gets a vector. A program's output, and the middle of a very long passage, are found by their words alone."""
    if passage.is_from_program and not passage.as_is:
        return []
    text, half = passage.text, LONGEST_PIECE * MOST_PIECES // 2
    return pieces(text if len(text) <= 2 * half else f"{text[:half]}\n\n{text[-half:]}", LONGEST_PIECE)
