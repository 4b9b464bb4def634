"""A recall's query, and parsing it into terms, dates and a vector."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from typing import Literal

from memsift.domain.bank import Bank
from memsift.domain.memory import FACT_TYPES, MEMORY_TYPES
from memsift.domain.selection import Window
from memsift.domain.tags import TagFilter
from memsift.models.encoder import Scale
from memsift.models.registry import Vector
from memsift.services import Services
from memsift.text.dates import DateMention, find_dates
from memsift.text.normalize import fold
from memsift.text.requests import LONGEST_MESSAGE, ends, read_request
from memsift.text.secrets import mask_secrets
from memsift.text.words import is_identifier, search_terms, tokens

Budget = Literal["low", "mid", "high"]

_WHAT = re.compile(r"\b(?:what|anything|everything)\b|什么|啥|哪些")
_LOOKING_BACK = re.compile(r"\b(?:did|was|were|said|told|happened)\b|[了过说聊]")
_OF_ANY_TIME = re.compile(
    r"\b(?:sa(?:y|id)|t(?:ell|old)|(?:talk|discuss|mention|happen|work|decide|plan|schedule)\w*|going|coming|\w+thing)\b"
    r"|告诉|讨论|提到|发生|决定|安排|计划|事情|[说聊讲做干忙提事些要]"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    text: str
    previous: str = ""
    """The user's turn before this one."""
    searches: Literal["nothing", "chunks", "everything"] = "chunks"
    """Which memories may be returned for being near the best match. Any other must itself be likely to help."""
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
        """The types to return. Few facts have an observation, so asking for observations alone returns facts too."""
        return (*FACT_TYPES, *self.types) if set(self.types) == {"observation"} else self.types


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    given: str
    """The query, with its secrets masked."""
    text: str
    """The request in the query, without greetings or pasted text."""
    terms: list[str]
    vector: Vector | None
    scale: Scale
    dates: list[DateMention] = field(default_factory=list)
    date_terms: frozenset[str] = frozenset()
    """The terms that are only part of a date."""
    asks_when: Literal["past", "planned"] | None = None
    """Set if it asks only what was said or done at some time, or what is planned for it."""

    @property
    def asks_anything(self) -> bool:
        return bool(self.text)

    @property
    def is_identifiers(self) -> bool:
        return not self.dates and all(map(is_identifier, tokens(self.text)))


def read_query(services: Services, query: Query) -> ParsedQuery:
    """Mask, parse and encode the query. This is slow, and needs no bank and so no transaction."""
    # The encoder may be another machine's.
    given, previous = (mask_secrets(ends(text, LONGEST_MESSAGE)) for text in (query.text, query.previous))
    request = read_request(given, previous)
    vector, scale = services.models.encode_query(request.in_context, services.model_wait)
    return ParsedQuery(given, request.words, list(dict.fromkeys(search_terms(request.words))), vector, scale)


def with_dates(reading: ParsedQuery, query: Query, bank: Bank, now: datetime) -> ParsedQuery:
    text = reading.text
    asked_at = query.asked_at or query.as_of or now
    asked_at = asked_at.astimezone(timezone(timedelta(minutes=bank.config.offset_of(asked_at))))
    dates = find_dates(text, asked_at) if bank.config.enable_temporal_retrieval else []
    undated = text
    for mention in reversed(dates):
        undated = f"{undated[: mention.span[0]]} {undated[mention.span[1] :]}"
    if (window := query.window) and window.start and window.end:
        dates = [DateMention((0, 0), window.start, window.end, relative=False, yearless=False)]
    if not dates:
        return reading
    reading = replace(reading, dates=dates, date_terms=frozenset(reading.terms) - set(search_terms(undated)))
    if not _WHAT.search(fold(undated)) or search_terms(_OF_ANY_TIME.sub(" ", fold(undated))):
        return reading
    is_ahead = max(mention.end for mention in dates) > asked_at and not _LOOKING_BACK.search(fold(undated))
    return replace(reading, asks_when="planned" if is_ahead else "past")
