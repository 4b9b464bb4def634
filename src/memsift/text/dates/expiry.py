"""Finding the end of the last date that a text mentions."""

from datetime import datetime, timedelta

from memsift.text.dates import DateMention, find_dates

LOOKING_BACK = timedelta(days=60)


def last_moment(text: str, said_at: datetime, looking_back: timedelta = LOOKING_BACK) -> datetime | None:
    """When the text's latest date ends. A date with no year is its first occurrence after `said_at - looking_back`."""
    mentions = find_dates(text, said_at)
    named = [mention for mention in mentions if not mention.relative] or mentions
    with_year = [mention.start for mention in named if not mention.yearless]
    earliest = min(with_year, default=said_at - looking_back)
    return max((_end(mention, earliest) for mention in named), default=None)


def _end(mention: DateMention, earliest: datetime) -> datetime:
    ranges = (mention.in_year(year) for year in (earliest.year, earliest.year + 1))
    return next((each[1] for each in ranges if each and each[1] > earliest), mention.end)
