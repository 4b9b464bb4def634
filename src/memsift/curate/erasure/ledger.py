"""The record of erasures that is kept beside the backups. It holds hashes, and finds the words again by them."""

import logging
from collections.abc import Iterable
from datetime import datetime
from typing import Self

import numpy as np
from pydantic import BaseModel, ValidationError

from memsift.language.text import digest, fold
from memsift.store.backups import Backups

log = logging.getLogger(__name__)


class Print(BaseModel, frozen=True):
    """A phrase's keyed hash, with what it takes to look for it quickly: its length and a one-byte sum."""

    length: int
    total: int
    digest: str

    @classmethod
    def of(cls, folded: str, salt: str) -> Self:
        return cls(length=len(folded), total=sum(map(ord, folded)) % 256, digest=digest(folded, salt))


class Entry(BaseModel, frozen=True):
    format: int = 1
    action_id: str
    at: datetime
    bank_id: str
    bank_print: str
    """Tells the bank from a later one of the same name."""
    phrases: list[Print] = []
    look_alikes: bool = False
    memory_id: str | None = None
    document: str | None = None
    marks: list[tuple[str, str]] = []


def read(backups: Backups) -> list[Entry]:
    entries = []
    lines = backups.ledger.read_bytes().splitlines() if backups.ledger.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            entries += [Entry.model_validate_json(line)] if line.strip() else []
        except ValidationError:
            # An entry is flushed before its erasure commits, so one that was cut short never took effect.
            log.warning("Line %d of %s is not a whole entry, and is skipped", number, backups.ledger)
    return entries


def recover(prints: Iterable[Print], texts: Iterable[str], salt: str) -> list[str]:
    """The phrases, of those with these prints, that the texts still hold."""
    wanted = set(prints)
    everything = "\n".join(dict.fromkeys(map(fold, texts))) if wanted else ""
    # The sums wrap around at 256, which is just what is wanted.
    sums = np.cumsum(np.frombuffer(f"\0{everything}".encode("utf-32-le"), "<u4"), dtype=np.uint8)
    found = []
    for each in wanted:
        starts = np.flatnonzero(sums[each.length :] - sums[: -each.length] == each.total).tolist()
        candidates = {everything[start : start + each.length] for start in starts}
        found += [candidate for candidate in candidates if digest(candidate, salt) == each.digest]
    return found
