"""What date expressions mean, in any language. A rule's named groups are its reader's keyword arguments."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from .periods import Period, Yearly, days, earliest, latest, months, moved, nth_days, third, unit_at

FEW = -1  # as a count: "a few", "几"
_FEW_RANGE = (2, 5)


@dataclass(frozen=True, slots=True)
class ParsedDate:
    period: Period
    relative: bool = True
    yearly: Yearly | None = None  # set when the text gives no year


def calendar(
    today: date, year: int | None = None, year_shift: int | None = None, which: int | None = None, **place: int
) -> ParsedDate:
    """A period within a year that is named, implied or missing: "5 May 2023", "去年五月", "last summer", "Q3"."""
    yearly: Yearly = partial(_in_year, **place)
    if year is not None:
        return ParsedDate(yearly(year), relative=False)
    if year_shift is not None:
        return ParsedDate(yearly(today.year + year_shift))
    if which is not None:
        return ParsedDate(_occurrence(yearly, today, which))
    return ParsedDate(latest(yearly, today), relative=False, yearly=yearly)


def shifted(today: date, unit: int, shift: int = 0, **place: int) -> ParsedDate:
    """A calendar unit near today's, or a part of it: "yesterday", "上周三", "early next month"."""
    return ParsedDate(_narrow(unit_at(today, unit, shift), **place))


def counted(today: date, unit: int, direction: int, count: int, to_count: int | None = None) -> ParsedDate:
    """A number of units ago or ahead. People round, so "3 weeks ago" is the whole of that calendar week."""
    counts = _FEW_RANGE if count == FEW else (count, to_count or count)
    first, last = sorted(direction * number for number in counts)
    return ParsedDate(unit_at(today, unit, first).through(unit_at(today, unit, last)))


def window(today: date, unit: int, direction: int, count: int = 1) -> ParsedDate:
    """From today to so many units back or ahead, both ends included: "the past 3 days", "未来两周"."""
    reach = _FEW_RANGE[1] if count == FEW else count
    first, last = sorted((today, moved(today, unit, direction * reach)))
    return ParsedDate(days(first).through(days(last)))


def nearest_weekday(today: date, which: int, weekday: int) -> ParsedDate:
    """The closest such day before today (-1) or after it (1), or the one in this week (0)."""
    gap = weekday - today.isoweekday()
    if which and gap * which <= 0:
        gap += 7 * which
    return ParsedDate(days(today + timedelta(gap)))


def _occurrence(yearly: Yearly, today: date, which: int) -> Period:
    """The last one that is over (-1), the next to begin (1), or the one under way or else this year's (0)."""
    begun = latest(yearly, today)
    under_way = today < begun.end
    if which == 0:
        return begun if under_way else yearly(today.year)
    if which > 0:
        return earliest(yearly, begun.end)
    return latest(yearly, begun.start - timedelta(1)) if under_way else begun


def _in_year(
    year: int, month: int | None = None, to_month: int | None = None, holiday: int = 0, **place: int
) -> Period:
    if holiday:
        return days(date(year, *divmod(holiday, 100)))
    if month is not None:
        return _narrow(_month_range(year, month, month if to_month is None else to_month), **place)
    match place:
        case {"season": first_month}:
            return months(year, first_month, 3)
        case {"quarter": quarter}:
            return months(year, 3 * quarter - 2, 3)
        case {"half": half}:
            return months(year, 6 * half - 5, 6)
    return _narrow(months(year, 1, 12), **place)


def _month_range(year: int, first: int, last: int) -> Period:
    if not (1 <= first <= 12 and 1 <= last <= 12):
        raise ValueError("no such month")
    return months(year, first, (last - first) % 12 + 1)


def _narrow(whole: Period, **place: int) -> Period:
    match place:
        case {"day": day} | {"weekday": day}:
            return nth_days(whole, day, place.get("to_day", place.get("to_weekday", day)))
        case {"weekend": _}:
            return nth_days(whole, 6, 7)
        case {"week": -1}:
            return days(whole.end - timedelta(7), 7)
        case {"week": week}:
            return nth_days(whole, 7 * week - 6, 7 * week)
        case {"part": part}:
            return third(whole, part)
    return whole
