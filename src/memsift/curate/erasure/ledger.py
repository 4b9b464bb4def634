"""The ledger of erasures, kept beside the backups. It holds only hashes, by which erased text can be found again."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ValidationError

from memsift.domain.bank import Bank
from memsift.domain.errors import StoreError
from memsift.domain.source import Document
from memsift.store.store import Transaction
from memsift.text.normalize import digest

_FORMAT = 1
"""The format version of a line. Raise it with any change that an older release would apply wrongly."""

Mark = tuple[str, str]
"""The keyed hashes of an erased sentence and of its document's id."""


class Fingerprint(BaseModel, frozen=True):
    """A phrase's keyed hash, with its length and a one-byte checksum for fast searching."""

    length: int
    checksum: int
    digest: str

    @classmethod
    def of(cls, folded: str, salt: str) -> Self:
        return cls(length=len(folded), checksum=sum(map(ord, folded)) % 256, digest=digest(folded, salt))


class Bounds(BaseModel, frozen=True):
    """The limits of one memory's erasure: the scopes that it covers and the facts that it spares."""

    scopes: list[str]
    spared_facts: list[str]
    passages: list[int] = []
    """The keys of the passages that supported the memory."""


class _Line(BaseModel, frozen=True):
    format: int = _FORMAT


class LedgerEntry(_Line, frozen=True):
    action_id: str
    at: datetime
    bank_id: str
    bank_fingerprint: str
    phrases: list[Fingerprint] = []
    bare_phrases: list[Fingerprint] = []
    """Fingerprints of the bare words, for a check that is independent of the erasure's matching."""
    look_alikes: bool = False
    memory_id: str | None = None
    bounds: Bounds | None = None
    document: str | None = None
    marks: list[Mark] = []


@dataclass(frozen=True, slots=True)
class Ledger:
    entries: list[LedgerEntry]
    unreadable: int

    def of(self, action_id: str) -> LedgerEntry | None:
        return next((entry for entry in self.entries if entry.action_id == action_id), None)


def read(path: Path) -> Ledger:
    """Read the ledger. Entries are flushed before the erasure commits, so a truncated one never took effect."""
    try:
        lines = path.read_text("utf-8-sig", "replace").split("\n") if path.exists() else []
    except OSError as error:
        raise StoreError(f"cannot read the ledger of erasures, {path}: {error.strerror}") from error
    entries, unreadable = [], 0
    for line in filter(str.strip, lines):
        try:
            if _Line.model_validate_json(line).format > _FORMAT:
                raise StoreError(f"the ledger of erasures, {path}, has lines from a newer memsift; upgrade memsift")
            entries.append(LedgerEntry.model_validate_json(line))
        except ValidationError:
            unreadable += 1
    return Ledger(entries, unreadable)


def bank_fingerprint(bank: Bank) -> str:
    """A hash that tells a bank from a later one of the same name, even when both are clones of a third."""
    return digest(f"{bank.id} {bank.created_at.timestamp()}", bank.salt)


def documents_among(tx: Transaction, bank: Bank, digests: Iterable[str | None]) -> list[Document]:
    wanted = set(filter(None, digests))
    names = tx.documents.ids(bank.key) if wanted else []
    return [tx.documents.named(bank.key, name) for name in names if digest(name, bank.salt) in wanted]


def recover(fingerprints: Iterable[Fingerprint], folded: Iterable[str], salt: str) -> list[str]:
    """The phrases in the texts that have these fingerprints."""
    everything = "\n".join(folded)
    # The sums overflow at 256 on purpose, as the checksums do.
    sums = np.cumsum(np.frombuffer(f"\0{everything}".encode("utf-32-le"), "<u4"), dtype=np.uint8)
    found = []
    for each in set(fingerprints):
        starts = np.flatnonzero(sums[each.length :] - sums[: -each.length] == each.checksum).tolist()
        candidates = {everything[start : start + each.length] for start in starts}
        found += [candidate for candidate in candidates if digest(candidate, salt) == each.digest]
    return found
