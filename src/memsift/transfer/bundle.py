"""The bundle: the common form of imported data, whatever its source. Fields use Hindsight's archive names."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from memsift.domain.errors import InvalidError
from memsift.domain.history import Verdict
from memsift.domain.json import Json
from memsift.domain.memory import Kind, Origin, Stage
from memsift.domain.mental_model import Trigger
from memsift.domain.projects import with_project
from memsift.domain.source import Role
from memsift.domain.time import EARLIEST, LATEST, write_time
from memsift.text.normalize import clean
from memsift.text.transcripts import Turn

ALREADY_HERE, ERASED_HERE, RULED_WRONG = "already in the bank", "erased here", "ruled wrong here"
LEFT_OUT, NO_TEXT = "not worth a memory, but searchable", "it has no text"

Model = TypeVar("Model", bound=BaseModel)


def _plausible(moment: datetime) -> datetime | None:
    """The time, or None if it is the minimum or maximum that databases write for "no date"."""
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment if EARLIEST <= moment < LATEST else None


def decoded(value: Any) -> Any:
    """Hindsight writes some JSON columns as strings."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError("expected JSON") from None


def _as_strings(metadata: Any) -> Any:
    if not isinstance(metadata := decoded(metadata), dict):
        return metadata
    given = {name: value for name, value in metadata.items() if value is not None}
    return {name: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for name, v in given.items()}


Text = Annotated[str, BeforeValidator(lambda text: clean(text) if isinstance(text, str) else text)]
Name = Annotated[Text, Field(max_length=1024)]
Names = Annotated[list[Name], AfterValidator(lambda names: list(dict.fromkeys(names)))]
Time = Annotated[datetime, AfterValidator(_plausible)] | None
Metadata = Annotated[dict[Text, Text], BeforeValidator(_as_strings)]


class Lenient(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A null or an empty string is the same as no value."""
        return {n: v for n, v in given.items() if v not in (None, "")} if isinstance(given, dict) else given


class Ruled(Lenient):
    """Words that a person found wrong."""

    verdict: Verdict
    text: Text
    made_at: Time = None


class Said(Lenient):
    text: Text = ""
    source_id: Text | None = Field(None, validation_alias=AliasChoices("source_id", "id"))
    tags: Names = []
    mentioned_at: Time = None
    occurred_start: Time = None
    occurred_end: Time = None
    created_at: Time = None


class Fact(Said):
    fact_type: Literal["world", "experience", "opinion"] = "world"
    context: Text = ""
    metadata: Metadata = {}
    entities: list[Text] = Field([], validation_alias=AliasChoices("entities", "entity_names"))
    chunk_index: int | None = None
    edited_at: Time = None
    invalidated_at: Time = None
    invalidation_reason: Text | None = None

    # memsift's own.
    state: Literal["valid", "superseded", "invalidated"] = "valid"
    rulings: list[Ruled] = []
    origin: Origin | None = None
    kind: Kind | None = None
    topic: Name | None = None
    stage: Stage | None = None
    pinned: bool = False
    expires_at: Time = None
    superseded_by: Name | None = None
    true_until: Time = None

    def invalidated(self) -> Self:
        """The same fact, retired by a person's ruling."""
        ruled = Ruled(verdict="invalidated", text=self.text or " ", made_at=self.invalidated_at)
        return self.model_copy(update={"state": "invalidated", "rulings": [*self.rulings, ruled]})


class Chunk(Lenient):
    chunk_index: int
    chunk_text: Text = ""

    # memsift's own.
    role: Role = "text"
    speaker: Name = ""
    said_at: Time = None
    as_is: bool = True


class Sent(Lenient):
    """The context, metadata and date sent with a document's last retain."""

    context: Text = ""
    metadata: Metadata = {}
    event_date: Time = None


class ImportedDocument(Lenient):
    id: Name
    original_text: Text = ""
    retain_params: Sent = Sent()
    tags: Names = []
    created_at: Time = None
    chunks: list[Chunk] = []
    facts: list[Fact] = []
    retired_facts: list[Fact] = []

    @property
    def every_fact(self) -> list[Fact]:
        return [*self.facts, *self.retired_facts]


class Source(Lenient):
    document_id: Name
    fact_index: int


class Observation(Said):
    sources: list[Source] = []


class Note(Lenient):
    """A conversation or a text for the extractor to read."""

    content: Text = ""
    document_id: Name
    append: bool = False
    said_at: Time = None
    context: Annotated[Text, Field(max_length=10_000)] = ""
    metadata: Metadata = {}
    tags: Annotated[Names, Field(max_length=200)] = []


def as_messages(turns: list[Turn]) -> str:
    """A note's content. An empty name is given too, or "Error: …" would be read as said by someone called Error."""
    messages = [
        {"role": turn.role, "name": turn.speaker, "content": turn.text.strip()}
        | ({"timestamp": write_time(turn.said_at)} if turn.said_at else {})
        for turn in turns
    ]
    return json.dumps(messages, ensure_ascii=False)


class DirectiveRow(Lenient):
    name: Name = ""
    content: Annotated[Text, Field(max_length=10_000)] = ""
    priority: Annotated[int, Field(gt=-(2**31), lt=2**31)] = 0
    is_active: bool = True
    tags: Names = []


def _usable(trigger: Json) -> Json:
    try:
        return Trigger.model_validate({n: v for n, v in trigger.items() if v is not None}).model_dump(
            exclude_unset=True
        )
    except ValidationError:
        return {}


class MentalModelRow(Lenient):
    """A mental model's definition, without its content."""

    id: Name
    name: Name = ""
    source_query: Annotated[Text, Field(max_length=10_000)] = ""
    tags: Names = []
    max_tokens: Annotated[int, Field(ge=1, le=100_000)] = 2048
    trigger: Annotated[Json, BeforeValidator(decoded), AfterValidator(_usable)] = {}


@dataclass(slots=True)
class Bundle:
    documents: list[ImportedDocument] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    directives: list[DirectiveRow] = field(default_factory=list)
    mental_models: list[MentalModelRow] = field(default_factory=list)
    name: str | None = None
    settings: Json = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    """Counts of what was in the source but not put in the bundle, by reason."""
    warnings: list[str] = field(default_factory=list)

    def extend(self, other: "Bundle") -> None:
        self.documents += other.documents
        self.observations += other.observations
        self.notes += other.notes
        self.directives += other.directives
        self.mental_models += other.mental_models
        self.skipped += other.skipped
        self.warnings += other.warnings

    def move_to(self, project: str | None) -> None:
        """Put everything into a project or, with None, out of any."""
        tagged: list[Note | ImportedDocument | Said] = [*self.notes, *self.documents, *self.facts(), *self.observations]
        for each in tagged:
            each.tags = with_project(each.tags, project)

    def facts(self) -> Iterator[Fact]:
        return (fact for document in self.documents for fact in document.every_fact)


@dataclass(slots=True)
class Tally:
    kept: int = 0
    retired: int = 0
    """How many of the kept memories were already retired."""
    merged: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    secrets: int = 0
    settings: list[str] = field(default_factory=list)


def checked(model: type[Model], value: Any, where: str) -> Model:
    """Validate a value as a model. An error names the field but not its value, which may be a secret."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(step)[:40] for step in first["loc"])
        problem = "expected a JSON object" if first["type"] == "model_type" else first["msg"]
        raise InvalidError(": ".join(filter(None, (where, place, problem.removeprefix("Value error, "))))) from None
