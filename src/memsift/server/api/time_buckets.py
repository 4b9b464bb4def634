"""The buckets of Hindsight's time series."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeVar

Event = TypeVar("Event")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PeriodName = Literal["1h", "12h", "1d", "7d", "30d", "90d"]
_STEPS = {
    "1h": ("minute", 60),
    "12h": ("hour", 12),
    "1d": ("hour", 24),
    "7d": ("day", 7),
    "30d": ("day", 30),
    "90d": ("day", 90),
}


@dataclass(frozen=True, slots=True)
class TimeBuckets:
    unit: str
    step: timedelta
    starts: list[datetime]

    @classmethod
    def ending(cls, now: datetime, name: PeriodName) -> "TimeBuckets":
        unit, count = _STEPS[name]
        step = timedelta(**{f"{unit}s": 1})
        last = now - (now - _EPOCH) % step
        return cls(unit, step, [last - step * back for back in reversed(range(count))])

    def group(self, events: Iterable[tuple[datetime, Event]]) -> dict[datetime, list[Event]]:
        """The events of each bucket, by its start."""
        buckets: dict[datetime, list[Event]] = {start: [] for start in self.starts}
        for time, event in events:
            buckets.get(time - (time - _EPOCH) % self.step, []).append(event)
        return buckets
