"""When a memory expires. Its stage, which `extract/labels.py` gives it, has a lifetime in the bank's settings."""

from datetime import datetime, timedelta

from memsift.domain.config import BankConfig
from memsift.domain.memory import Memory
from memsift.domain.time import LATEST
from memsift.text.dates import find_dates

AFTER_ITS_DATE = timedelta(days=1)


def expiry(memory: Memory, since: datetime, config: BankConfig) -> datetime | None:
    """A memory's expiry time, counted from `since`. A plan lasts until the day after its last date."""
    if memory.pinned or (lifetime := config.lifetime(memory.stage)) is None:
        return None
    dates = find_dates(memory.text, memory.said_at.astimezone(config.zone)) if memory.said_at else []
    ends = [*(date.end for date in dates), *filter(None, [memory.occurred_end])]
    return max([since + lifetime, *(end + AFTER_ITS_DATE for end in ends if end < LATEST)])
