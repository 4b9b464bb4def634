"""The last day that a sentence speaks of."""

from datetime import datetime, timedelta

from memsift.hermes.doctor.records import Past
from memsift.text.dates import DateMention, find_dates

# "5 March" is the first such day after this long before the entry's date. An entry is older than its first sighting.
BEFORE_WRITING = timedelta(days=60)
BEFORE_SIGHTING = timedelta(days=240)


def last_moment(text: str, past: Past, now: datetime) -> datetime | None:
    """When the latest of its dates ends. "Next week" counts from when it was written, or else first seen."""
    written = past.written_at
    said = written or past.seen_at or now
    mentions = find_dates(text, said)
    named = [mention for mention in mentions if not mention.relative] or mentions
    with_year = [mention.start for mention in named if not mention.yearless]
    earliest = min(with_year, default=said - (BEFORE_WRITING if written else BEFORE_SIGHTING))
    return max((_end(mention, earliest) for mention in named), default=None)


def _end(mention: DateMention, earliest: datetime) -> datetime:
    stretches = (mention.in_year(year) for year in (earliest.year, earliest.year + 1))
    return next((stretch[1] for stretch in stretches if stretch and stretch[1] > earliest), mention.end)
