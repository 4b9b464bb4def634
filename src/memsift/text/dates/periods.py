"""Calendar arithmetic on whole days. An impossible date raises one of `IMPOSSIBLE`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

IMPOSSIBLE = (ValueError, OverflowError)
DAY, WEEK, MONTH, QUARTER, YEAR = range(5)
_MONTHS_IN = {MONTH: 1, QUARTER: 3, YEAR: 12}


@dataclass(frozen=True, slots=True)
class Period:
    start: date
    end: date  # exclusive

    def __post_init__(self) -> None:
        # The margin lets callers move either end to any zone without overflow.
        if not date(1000, 1, 1) <= self.start < self.end <= date(9999, 1, 1):
            raise ValueError("period is empty or out of range")

    def through(self, last: "Period") -> "Period":
        return Period(self.start, last.end)

    def in_zone(self, zone: tzinfo | None) -> tuple[datetime, datetime]:
        return datetime.combine(self.start, time.min, zone), datetime.combine(self.end, time.min, zone)


Yearly = Callable[[int], Period]  # a yearly recurrence: maps a year to its period in that year


def days(first: date, count: int = 1) -> Period:
    return Period(first, first + timedelta(count))


def months(year: int, first: int, count: int = 1) -> Period:
    """`first` may lie outside 1-12; it then counts on into the neighbouring years."""
    start, end = (date(year + index // 12, index % 12 + 1, 1) for index in (first - 1, first - 1 + count))
    return Period(start, end)


def unit_at(today: date, unit: int, shift: int) -> Period:
    """The calendar day, week, month, quarter or year that is `shift` units from the current one."""
    if unit == DAY:
        return days(today + timedelta(shift))
    if unit == WEEK:
        return days(today + timedelta(7 * shift - today.weekday()), 7)
    size = _MONTHS_IN[unit]
    return months(today.year, today.month - (today.month - 1) % size + shift * size, size)


def moved(today: date, unit: int, shift: int) -> date:
    """The day `shift` units from today. A month back from 31 March is the last day of February."""
    if unit in (DAY, WEEK):
        return today + timedelta(shift * (7 if unit == WEEK else 1))
    month = months(today.year, today.month + shift * _MONTHS_IN[unit])
    return min(month.start + timedelta(today.day - 1), month.end - timedelta(1))


def nth_days(whole: Period, first: int, last: int) -> Period:
    """Days `first` to `last` of a week or month, counting from 1."""
    if not 1 <= first <= last <= (whole.end - whole.start).days:
        raise ValueError("no such day")
    return days(whole.start + timedelta(first - 1), last - first + 1)


def third(whole: Period, part: int) -> Period:
    """The early (1), middle (2) or late (3) part of a month or year."""
    length = (whole.end - whole.start).days
    if length > 31:
        return months(whole.start.year, 4 * part - 3, 4)
    return nth_days(whole, 10 * part - 9, length if part == 3 else 10 * part)


def latest(yearly: Yearly, day: date) -> Period:
    """The last occurrence that begins on or before `day`."""
    return _first(yearly, range(day.year, day.year - 9, -1), lambda period: period.start <= day)


def earliest(yearly: Yearly, day: date) -> Period:
    """The first occurrence that is not over by `day`."""
    return _first(yearly, range(day.year - 1, day.year + 9), lambda period: period.end > day)


def _first(yearly: Yearly, years: Iterable[int], fits: Callable[[Period], bool]) -> Period:
    for year in years:  # 29 February can be eight years away
        with suppress(*IMPOSSIBLE):
            if fits(period := yearly(year)):
                return period
    raise ValueError("never occurs")
