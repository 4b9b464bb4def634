"""The secrets that were masked lately, so that one which is repeated with no cue is masked too. None is stored.

A process keeps its own in RAM. Other processes see only fingerprints, keyed with the bank's salt, by which they can
recognise a secret in a text.
"""

import logging
import threading
from collections import deque
from collections.abc import Iterable

import numpy as np

from memsift.domain.bank import Bank, Scoped
from memsift.domain.errors import StoreError
from memsift.store.database import Database
from memsift.text.normalize import digest

log = logging.getLogger(__name__)

MOST_KEPT = 200
_LENGTHS, _CHECKSUMS, _SCOPES = 1 << 10, 1 << 8, 1 << 13  # Together they fill a fingerprint's first 31 bits.

_Secret = tuple[str, str, str]
"""A bank's id, a scope and a value."""


class RecentSecrets:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._secrets: deque[_Secret] = deque(maxlen=MOST_KEPT)
        self._fingerprints: dict[_Secret, tuple[int, int]] = {}
        self._sharing = threading.Lock()

    def all(self) -> list[str]:
        return [value for _, _, value in list(self._secrets)]

    def of(self, bank: Bank, item: Scoped) -> set[str]:
        ours = (bank.id, _scope(bank, item))
        return {secret[2] for secret in list(self._secrets) if secret[:2] == ours}

    def add(self, bank: Bank, item: Scoped, values: Iterable[str]) -> None:
        self._secrets.extend([(bank.id, _scope(bank, item), value) for value in values])

    def share(self, bank: Bank) -> None:
        """Let other processes recognise the bank's secrets. It must be stored, so that they have its salt."""
        with self._sharing:
            kept = list(self._secrets)
            fingerprints = {each: self._fingerprints[each] for each in kept if each in self._fingerprints}
            ours = {each: _fingerprint(bank, each) for each in kept if each[0] == bank.id and len(each[2]) < _LENGTHS}
            try:
                if ours and not set(ours.values()).issubset(self._database.shared()):
                    self._database.share(frozenset((fingerprints | ours).values()))
            except StoreError as error:  # The retain is stored, and the next one tries again.
                log.warning("Other servers cannot be told of recent secrets: %s", error)
            self._fingerprints = fingerprints | ours

    def shared(self, bank: Bank) -> "SharedSecrets":
        return SharedSecrets(bank, self._database.shared() if bank.key else [])


class SharedSecrets:
    """The fingerprints that all processes share at one moment, as one bank sees them."""

    def __init__(self, bank: Bank, fingerprints: Iterable[tuple[int, int]]) -> None:
        self._bank, self._fingerprints = bank, list(fingerprints)

    def found_in(self, texts: Iterable[str], item: Scoped | None = None) -> set[str]:
        """The secrets of the item's scope, or with none of any, that the texts hold."""
        scope = None if item is None else _hash(self._bank, _scope(self._bank, item)) % _SCOPES
        wanted = [each for each in self._fingerprints if scope in (None, each[0] % _SCOPES)]
        text, found = "\0".join(texts) if wanted else "", set()
        # A checksum finds the few places worth hashing. The sums overflow at 256 on purpose, as the checksums do.
        sums = np.cumsum(np.frombuffer(f"\0{text}".encode("utf-32-le", "replace"), "<u4"), dtype=np.uint8)
        for shape, hashed in wanted:
            length, checksum = divmod(shape // _SCOPES, _CHECKSUMS)
            if length:
                plain = (checksum - _hash(self._bank, str(hashed))) % _CHECKSUMS
                starts = np.flatnonzero(sums[length:] - sums[:-length] == plain).tolist()
                candidates = {text[at : at + length] for at in starts}
                found |= {each for each in candidates if _hash(self._bank, each) == hashed}
        return found


def _scope(bank: Bank, item: Scoped) -> str:
    return repr([sorted(names) for names in bank.scope_of(item)])


def _fingerprint(bank: Bank, secret: _Secret) -> tuple[int, int]:
    _, scope, value = secret
    hashed = _hash(bank, value)
    checksum = (sum(map(ord, value)) + _hash(bank, str(hashed))) % _CHECKSUMS  # It says nothing without the salt.
    return (len(value) * _CHECKSUMS + checksum) * _SCOPES + _hash(bank, scope) % _SCOPES, hashed


def _hash(bank: Bank, text: str) -> int:
    return int(digest(f"secret {text}", bank.salt), 16) % (1 << 31)
