"""Waiting briefly for recent retains to finish, so that a person's next turn sees them."""

import time
from datetime import timedelta

from memsift.services import Services

TIMEOUT_SECONDS = 2.5
JUST_SENT = timedelta(seconds=30)


def catch_up(services: Services, bank_id: str, seconds: float = TIMEOUT_SECONDS) -> None:
    """Wait for the turns that were just sent, and for an encoder that is loading, but not for an import or download."""

    def is_current() -> bool:
        with services.store.read() as tx:
            jobs = tx.jobs.unfinished(tx.banks.named(bank_id).key)
        return all(job.is_bulk or job.created_at < sent_after or job.is_postponed for job in jobs)

    deadline, sent_after = time.monotonic() + seconds, services.clock() - JUST_SENT
    services.models.encoder.get(seconds)
    services.worker.wait(is_current, deadline - time.monotonic())
