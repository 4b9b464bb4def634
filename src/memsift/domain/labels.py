"""The topics and stages that a bank allows, as its `entity_labels` setting names them."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from memsift.domain.validation import LIMITS, in_plain_words

OTHER = "other"


class Topic(BaseModel, frozen=True):
    """One allowed value of a label."""

    value: Annotated[str, Field(min_length=1, max_length=100)]
    description: str | None = None
    examples: Annotated[tuple[str, ...], Field(max_length=50)] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"value": given} if isinstance(given, str) else given


class LabelGroup(BaseModel, frozen=True):
    key: str = ""
    description: str | None = None
    type: Literal["value", "multi-values", "text", "multi-text", "map"] | None = None
    optional: bool | None = True
    tag: bool | None = False
    values: Annotated[tuple[Topic, ...], Field(max_length=100)] | None = None
    fields: dict[str, "LabelGroup"] | None = None
    # Hindsight's older spelling of `type`.
    free_values: bool | None = False
    multi_value: bool | None = False

    @property
    def is_closed(self) -> bool:
        return self.type in ("value", "multi-values") if self.type else not self.free_values

    @property
    def is_multiple(self) -> bool:
        return self.type.startswith("multi") if self.type else bool(self.multi_value)


class _Keyed(LabelGroup, frozen=True):
    key: str


_GROUPS = TypeAdapter(list[_Keyed])
DEFAULT_TOPICS = tuple(
    Topic(value=name) for name in ("business", "infra", "dev_tools", "code", "content", "research", "personal", OTHER)
)


def groups_in(labels: Any) -> Sequence[LabelGroup]:
    """Read Hindsight's list of groups, its `attributes` wrapper, or the short form `{"topic": ["infra"]}`."""
    if isinstance(labels, dict):
        labels = labels.get("attributes", [{"key": key, "values": values} for key, values in labels.items()])
    try:
        return _GROUPS.validate_python(labels or [])
    except ValidationError as error:
        if (first := error.errors()[0])["type"] in LIMITS:
            raise ValueError(in_plain_words(first)) from None
        raise ValueError(
            'expected [{"key": "topic", "values": [{"value": "infra"}]}] or {"topic": ["infra"]}'
        ) from None


def label_groups(labels: Any) -> dict[str, tuple[Topic, ...]]:
    return {group.key.casefold(): group.values or () for group in groups_in(labels)}


def topics_in(labels: Any) -> tuple[Topic, ...]:
    """The bank's own topics, with `other` among them; or none if it has set none."""
    topics = label_groups(labels).get("topic", ())
    return (*topics, Topic(value=OTHER)) if topics and all(topic.value != OTHER for topic in topics) else topics


def _readable(labels: Any) -> Any:
    label_groups(labels)
    return labels


EntityLabels = Annotated[Any, AfterValidator(_readable)]
"""The `entity_labels` setting. It is stored as sent, since clients expect to read back what they wrote."""
