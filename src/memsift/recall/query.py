"""What a recall asks, and how its words are read."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from typing import Literal

from memsift.domain.bank import Bank
from memsift.domain.memory import FACT_TYPES, MEMORY_TYPES
from memsift.domain.selection import Window
from memsift.domain.tags import TagFilter
from memsift.models.registry import Vector
from memsift.recall.pleasantries import pleasantness
from memsift.services import Services
from memsift.text.dates import DateMention, find_dates
from memsift.text.secrets import mask_secrets
from memsift.text.words import STOP_WORDS, search_terms, tokens

Budget = Literal["low", "mid", "high"]

LONGEST_QUERY = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    text: str
    types: tuple[str, ...] = MEMORY_TYPES
    tags: TagFilter | None = None
    owner: str | None = None
    budget: Budget = "mid"
    max_tokens: int = 4096
    asked_at: datetime | None = None
    """What "yesterday" is counted from, in the asker's own offset."""
    as_of: datetime | None = None
    window: Window | None = None
    prefer_observations: bool | None = None
    min_scores: dict[str, float] = field(default_factory=dict)

    @property
    def served_types(self) -> tuple[str, ...]:
        """Few facts are under an observation, so a recall for observations alone serves the other facts as well."""
        return (*FACT_TYPES, *self.types) if set(self.types) == {"observation"} else self.types


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    terms: list[str]
    content_words: int
    date_terms: frozenset[str]
    """Those of the terms that only spell a date."""
    dates: list[DateMention]
    vector: Vector | None
    pleasantness: float
    """How near it is to mere courtesy. A memory must be nearer."""


def read_query(services: Services, query: Query) -> Reading:
    """The slow part, which needs no bank and so no transaction."""
    text = mask_secrets(query.text[:LONGEST_QUERY])  # The encoder may be another machine's.
    [vector] = services.models.encode([text], services.model_wait)
    terms = list(dict.fromkeys(search_terms(text)))
    content_words = sum(word not in STOP_WORDS for word in tokens(text))
    return Reading(text, terms, content_words, frozenset(), [], vector, pleasantness(vector, services.models))


def with_dates(reading: Reading, query: Query, bank: Bank, now: datetime) -> Reading:
    text = reading.text
    asked_at = query.asked_at or query.as_of or now
    asked_at = asked_at.astimezone(timezone(timedelta(minutes=bank.config.offset_of(asked_at))))
    dates = find_dates(text, asked_at) if bank.config.enable_temporal_retrieval else []
    undated = text
    for mention in reversed(dates):
        undated = f"{undated[: mention.span[0]]} {undated[mention.span[1] :]}"
    if (window := query.window) and window.start and window.end:
        dates = [DateMention((0, 0), window.start, window.end, relative=False, yearless=False)]
    date_terms = frozenset(reading.terms) - set(search_terms(undated)) if dates else frozenset()
    return replace(reading, dates=dates, date_terms=date_terms)
