"""Queries on keys."""

from memsift.domain.access import Key
from memsift.store.records import Records
from memsift.store.tables.access import keys


class Keys(Records[Key]):
    table, record = keys, Key

    def all(self) -> list[Key]:
        """Oldest first, the revoked among them."""
        return self._all()

    def live(self, name: str) -> list[Key]:
        """One at most, unless a restore has brought together the keys of two stores."""
        return self._all(keys.c.name == name, keys.c.revoked_at.is_(None))
