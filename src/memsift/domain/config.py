"""A bank's settings: those that Hindsight's clients may send, and memsift's own."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from tzlocal import get_localzone_name

from memsift.domain.errors import InvalidError
from memsift.domain.json import Json
from memsift.domain.labels import DEFAULT_TOPICS, EntityLabels, Topic, topics_in
from memsift.domain.strategies import Strategy, first_claiming, strategies_in
from memsift.domain.time import UNZONED
from memsift.domain.validation import in_plain_words

Trait = Annotated[int, Field(ge=1, le=5)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Days = Annotated[float, Field(gt=0, le=36_500)]
Examples = Annotated[list[Annotated[str, Field(min_length=1, max_length=500)]], Field(max_length=200)]

HELD = "held for approval"
"""The reason given to a new memory that is out of recall because its bank has `hold_for_approval` set."""


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("expected an IANA time zone, such as Asia/Shanghai") from None
    return name


def machine_zone() -> str:
    try:
        return _known_zone(get_localzone_name() or "UTC")
    except (LookupError, ValueError):  # For example, TZ holds a POSIX rule instead of a zone name.
        return "UTC"


class IgnoredConfig(BaseModel):
    """Hindsight's settings that have no effect. They are stored and returned so that its clients work."""

    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    retain_structured_chunk_size: int | None = None
    retain_chunk_batch_size: int = 100
    retain_max_attachments_per_chunk: int = 8
    store_document_text: bool = True
    memory_defense: Json | None = None
    recall_max_tokens: int = 2048
    recall_include_chunks: bool = True
    recall_chunks_max_tokens: int = 1000
    recall_budget_function: Literal["fixed", "adaptive"] = "fixed"
    recall_budget_min: int = 20
    recall_budget_max: int = 2000
    recall_budget_adaptive_low: float = 0.025
    recall_budget_adaptive_mid: float = 0.075
    recall_budget_adaptive_high: float = 0.25
    default_observation_scopes: str | list[list[str]] | None = None
    observation_scope_limits: list[Json] | None = None
    consolidation_llm_batch_size: int = 8
    consolidation_llm_parallelism: int = 4
    consolidation_max_memories_per_round: int = 100
    consolidation_source_facts_max_tokens: int = 4096
    consolidation_source_facts_max_tokens_per_observation: int = 256
    consolidation_use_decision_model: bool = True
    reflect_default_options: Json | None = None
    reflect_source_facts_max_tokens: int = -1
    reflect_use_decision_model: bool = True
    mental_model_refresh_use_decision_model: bool = True
    mental_model_delta_use_decision_model: bool = True
    knowledge_page_default_trigger: Json | None = None
    mcp_enabled_tools: list[str] | None = None
    audit_log_enabled: bool = True
    llm_gemini_safety_settings: list[Json] | None = None


class LlmConfig(IgnoredConfig):
    """The settings that take effect only with an LLM."""

    retain_mission: str | None = None
    retain_custom_instructions: str | None = None
    observations_mission: str | None = None
    max_observations_per_scope: int = -1
    consolidation_strategies: list[Json] | None = None
    reflect_mission: str | None = None
    disposition_skepticism: Trait | None = None
    disposition_literalism: Trait | None = None
    disposition_empathy: Trait | None = None


class BankConfig(LlmConfig):
    mental_model_min_refresh_interval_seconds: Annotated[int, Field(ge=0, le=10**9)] = 0
    retain_extraction_mode: Literal["concise", "verbose", "custom", "verbatim", "chunks"] = "concise"
    retain_chunk_size: Annotated[int, Field(ge=100, le=1_000_000)] = 3000
    retain_strategies: dict[str, Json] | None = None
    retain_default_strategy: str | None = None
    entity_labels: EntityLabels | None = None
    entities_allow_free_form: bool = True
    enable_text_search: bool = True
    enable_graph_retrieval: bool = True
    enable_temporal_retrieval: bool = True
    enable_reranking: bool = True
    enable_observations: bool = True
    enable_auto_consolidation: bool = True
    recall_prefer_observations: bool = True
    recall_budget_fixed_low: Count = 100
    recall_budget_fixed_mid: Count = 300
    recall_budget_fixed_high: Count = 1000

    # memsift's own.
    timezone: Annotated[str, AfterValidator(_known_zone)] = Field(default_factory=machine_zone)
    """The IANA time zone used to work out dates such as "yesterday". The default is the machine's zone."""
    owner_aliases: dict[str, str] = {}
    """Treats two `metadata.user_id` values as one person. Use the empty id for memories with no owner."""
    isolating_tag_prefixes: list[str] = ["user:", "tenant:", "team:", "agent:", "project:"]
    """Memories that differ in a tag with one of these prefixes never merge with or replace each other."""
    recall_min_relevance: Annotated[float, Field(ge=0, le=2)] = 0.4
    """How likely a memory must be to help with a query before recall returns it. Lower it to get more results."""
    keep_examples: Examples = []
    """Example sentences. Similar ones are kept as memories."""
    ignore_examples: Examples = []
    """Example sentences. Similar ones are left out of a conversation's memories, and expire in a note."""
    learn_from_feedback: bool = True
    """Learn what to keep from the memories that you invalidate or promote, and from your answers in review."""
    process_lifetime_days: Days = 7
    """Days until a memory of stage `process` expires, and is no longer recalled."""
    reference_lifetime_days: Days = 30
    """Days until a memory of stage `reference` expires, and is no longer recalled."""
    purge_expired_after_days: Days | None = None
    """Days until an expired memory is permanently deleted. If it is not set, expired memories are kept."""
    hold_for_approval: bool = False
    """Keep each new lasting memory out of recall until you approve it."""

    @classmethod
    def of(cls, overrides: Mapping[str, Any]) -> "BankConfig":
        try:
            return cls.model_validate(overrides)
        except ValidationError as error:
            first = error.errors()[0]
            raise InvalidError(f"{first['loc'][0]}: {in_plain_words(first)}") from None

    @staticmethod
    def ignored_keys() -> frozenset[str]:
        return frozenset(IgnoredConfig.model_fields)

    @staticmethod
    def llm_keys() -> frozenset[str]:
        return frozenset(LlmConfig.model_fields) - frozenset(IgnoredConfig.model_fields)

    @property
    def stores_as_is(self) -> bool:
        return self.retain_extraction_mode in ("chunks", "verbatim")

    @property
    def is_steered(self) -> bool:
        """Whether a person has told the LLM what to keep."""
        return bool(
            self.retain_mission or (self.retain_extraction_mode == "custom" and self.retain_custom_instructions)
        )

    def for_observing(self, scope: Collection[str]) -> tuple[str | None, int]:
        """The observation mission and limit for a scope with these isolating tags. A negative limit means none."""
        strategies = strategies_in(self.consolidation_strategies)
        chosen = Strategy() if (at := first_claiming(strategies, scope)) is None else strategies[at]
        most = chosen.max_observations_per_scope
        return (
            chosen.observations_mission or self.observations_mission,
            self.max_observations_per_scope if most is None else most,
        )

    def for_strategy(self, name: str | None) -> "BankConfig":
        """These settings under a named retain strategy. An unknown name changes nothing."""
        overrides = (self.retain_strategies or {}).get(name or self.retain_default_strategy or "")
        return self.of(self.model_dump() | overrides) if overrides else self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def offset_of(self, said_at: datetime | None) -> int:
        """The speaker's UTC offset in minutes. Most clients send UTC, so the bank's time zone is the fallback."""
        if said_at is None or said_at.tzinfo is UNZONED:
            return 0
        return (said_at.utcoffset() or said_at.astimezone(self.zone).utcoffset() or timedelta()) // timedelta(minutes=1)

    @property
    def topics(self) -> tuple[Topic, ...]:
        return topics_in(self.entity_labels) or DEFAULT_TOPICS

    def lifetime(self, stage: str | None) -> timedelta | None:
        days = {"process": self.process_lifetime_days, "reference": self.reference_lifetime_days}.get(stage or "")
        return timedelta(days=days) if days else None
