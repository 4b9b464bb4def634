"""The injectable clock, and ISO 8601 parsing and formatting. Every datetime is timezone-aware."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo

Clock = Callable[[], datetime]

# A year inside either end of what `datetime` holds, so that no offset or lifetime overflows it.
EARLIEST = datetime(2, 1, 1, tzinfo=UTC)
LATEST = datetime(9000, 1, 1, tzinfo=UTC)

UNZONED = timezone(timedelta(), "unzoned")
"""The zone of a time sent without an offset. It is stored as UTC, as in Hindsight, and keeps the date as written."""


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_time(text: str, zone: tzinfo = UNZONED) -> datetime:
    """Read an ISO 8601 date or time. One with no offset is taken to be in `zone`."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ValueError("expected an ISO 8601 time, such as 2026-03-05T14:30:00+08:00") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    if not EARLIEST <= moment < LATEST:
        raise ValueError(f"the year must be from {EARLIEST.year} to {LATEST.year - 1}")
    return moment


def write_time(moment: datetime, timespec: str = "auto") -> str:
    """Format a time as ISO 8601, with no offset if `parse_time` was given none."""
    return (moment.replace(tzinfo=None) if moment.tzinfo is UNZONED else moment).isoformat(timespec=timespec)
