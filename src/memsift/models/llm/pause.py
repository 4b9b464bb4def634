"""Exponential backoff for a failing provider."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from memsift.domain.llm import Fault, LlmError

FIRST_SECONDS, LONGEST_SECONDS = 5, 3600
LONGEST_ASKED_SECONDS = 24 * 3600


@dataclass(slots=True)
class Pause:
    """The backoff state. It is kept in memory, so that a restart with fixed settings retries at once."""

    fault: Fault | None = None
    until: datetime | None = None
    seconds: float = 0

    def cause_at(self, now: datetime) -> Fault | None:
        return self.fault if self.until and now < self.until else None

    def lengthen(self, error: LlmError, now: datetime) -> None:
        self.seconds = min(self.seconds * 3 or FIRST_SECONDS, LONGEST_SECONDS)
        asked = min(error.retry_after, LONGEST_ASKED_SECONDS) if error.retry_after > 0 else 0
        self.fault, self.until = error.fault, now + timedelta(seconds=max(self.seconds, asked))

    def end(self) -> None:
        self.fault, self.until, self.seconds = None, None, 0
