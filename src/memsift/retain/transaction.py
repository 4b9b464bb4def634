"""Running an action in one transaction, with its entry in the audit trail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memsift.domain.history import Actor
from memsift.retain.journal import Journal
from memsift.retain.vectors import embed
from memsift.services import Services


@contextmanager
def journaled(
    services: Services, bank_id: str, name: str, actor: Actor, *other_banks: str, **about: Any
) -> Iterator[Journal]:
    """A journal for one action in a write transaction. An exception rolls back both the changes and the entry."""
    with services.store.write(bank_id, *other_banks) as tx:
        journal = Journal.begin(tx, tx.banks.named(bank_id), name, actor, services.clock(), **about)
        with journal:
            yield journal
    embed(services, journal.without_vector)
