"""Mental models, which are saved answers to standing questions, and the directives that every answer follows."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BaseModel, Field

from memsift.domain.json import Json
from memsift.domain.llm import Fault
from memsift.domain.memory import MemoryType, new_id
from memsift.domain.tags import Group, TagFilter, TagMatch, Tags, tag_filter
from memsift.domain.time import EARLIEST


def _five_fields(cron: str) -> str:
    with suppress(CronSimError):
        if len(cron.split()) == 5:
            CronSim(cron, EARLIEST)
            return cron
    raise ValueError("expected a cron expression of five fields, such as `0 3 * * *`")


Cron = Annotated[str, Field(max_length=200), AfterValidator(_five_fields)]


class _Echoed(BaseModel, frozen=True):
    """Hindsight's fields that are only echoed. Every refresh is a full one, and reads no other model."""

    mode: Literal["full", "delta"] = "full"
    exclude_mental_models: bool = False
    exclude_mental_model_ids: list[str] | None = None
    include_chunks: bool | None = None
    recall_chunks_max_tokens: int | None = None
    reflect_search_observations_max_tokens: int | None = None
    reflect_search_observations_include_entities: bool | None = None
    keep_trace: bool = False


class Trigger(_Echoed, frozen=True):
    """When a model is refreshed, and what it reads."""

    refresh_after_consolidation: bool = False
    refresh_cron: Cron | None = None
    full_refresh_cron: Cron | None = None
    min_refresh_interval_seconds: Annotated[int, Field(ge=0, le=10**9)] | None = None
    budget: Literal["low", "mid", "high"] | None = None
    fact_types: list[MemoryType] | None = None
    tags_match: TagMatch | None = None
    tag_groups: list[Any] | None = None
    recall_max_tokens: int | None = None
    response_schema: Json | None = None

    @property
    def inert(self) -> list[str]:
        """The fields that are set and change nothing."""
        return [name for name, field in _Echoed.model_fields.items() if getattr(self, name) != field.default]


@dataclass(frozen=True, slots=True, kw_only=True)
class MentalModel:
    key: int = 0
    bank: int
    id: str = field(default_factory=new_id)
    name: str
    source_query: str
    tags: list[str] = field(default_factory=list)
    max_tokens: int = 2048
    trigger: Json = field(default_factory=dict)
    content: str = ""
    """The stored content. Expiry is not written to the row, so use `content_at`."""
    structured: Json | None = None
    by_llm: bool = False
    withdrawn: bool = False
    """A source memory has changed or been deleted since the last refresh."""
    expires_at: datetime | None = None
    """The earliest expiry among the source memories."""
    failures: int = 0
    """How many refreshes have failed since the last success."""
    fault: Fault | None = None
    failed_at: datetime | None = None
    refreshed_at: datetime | None = None
    created_at: datetime

    def is_out_of_service(self, now: datetime) -> bool:
        return self.withdrawn or (self.expires_at is not None and self.expires_at <= now)

    def content_at(self, now: datetime) -> str:
        return "" if self.is_out_of_service(now) else self.content

    @property
    def rules(self) -> Trigger:
        return Trigger.model_validate(self.trigger)

    @property
    def reads(self) -> TagFilter | None:
        if groups := self.rules.tag_groups:
            return _filter({"and": groups})
        return tag_filter(self.tags, self.rules.tags_match or "all_strict")


def _filter(node: Json) -> TagFilter:
    match node:
        case {"and": list(nodes)}:
            return Group("and", tuple(map(_filter, nodes)))
        case {"or": list(nodes)}:
            return Group("or", tuple(map(_filter, nodes)))
        case {"not": dict(inner)}:
            return Group("not", (_filter(inner),))
    return Tags(tuple(node.get("tags", ())), node.get("match", "any_strict"), node.get("resolve") == "fuzzy")


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelVersion:
    """An earlier version of a mental model's content."""

    key: int = 0
    bank: int
    model: int
    content: str
    changed_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelSource:
    """A memory that the LLM was shown for a mental model. The LLM may have used it without citing it."""

    key: int = 0
    bank: int
    model: int
    memory: int
    cited: bool
    current: bool = True
    """False when only an earlier version of the mental model used the memory."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Directive:
    key: int = 0
    id: str = field(default_factory=new_id)
    bank: int
    name: str
    content: str
    priority: int = 0
    is_active: bool = True
    tags: list[str] = field(default_factory=list)
    created_at: datetime
    updated_at: datetime
