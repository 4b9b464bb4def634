"""Queries on keys."""

from memsift.domain.access import Key
from memsift.store.records import Records
from memsift.store.tables.access import keys


class Keys(Records[Key]):
    table, record = keys, Key

    def all(self) -> list[Key]:
        """Oldest first, the revoked among them."""
        return self._all()
