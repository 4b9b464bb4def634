"""The field types and parameters that several routes share."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from fastapi import Depends, Header, Path, Query, Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from memsift.domain.access import Grant
from memsift.domain.errors import InvalidError
from memsift.domain.history import Actor
from memsift.domain.selection import Paging, Window
from memsift.domain.time import parse_time
from memsift.services import Services
from memsift.text.normalize import clean
from memsift.text.secrets import mask_name

MOST_TAGS = 200
LARGEST_NUMBER = 2**31 - 1


class Body(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


def _not_blank(text: str) -> str:
    if not text.strip("\ufeff \t\r\n").strip():
        raise ValueError("it must not be blank")
    return text


def _as_list(tags: Any) -> Any:
    """Read tags as a list. Tool-calling models send one tag bare, or the list as a JSON string."""
    if isinstance(tags, str):
        with suppress(ValueError, RecursionError):
            if isinstance(listed := json.loads(tags), list):
                return [clean(tag) if isinstance(tag, str) else tag for tag in listed]
        return [tags] if tags else []
    return tags


def _time(value: Any) -> datetime:
    return parse_time(value if isinstance(value, str) else "")


NotBlank = AfterValidator(_not_blank)
Name = Annotated[str, Field(max_length=512)]
Prose = Annotated[str, Field(max_length=10_000)]
Words = Annotated[Prose, NotBlank]
Tag = Annotated[Name, AfterValidator(mask_name)]
Tags = Annotated[list[Tag], Field(max_length=MOST_TAGS), BeforeValidator(_as_list)]
Time = Annotated[datetime, PlainValidator(_time, json_schema_input_type=str)]
Count = Annotated[int, Query(ge=0, le=LARGEST_NUMBER)]
TagsParameter = Annotated[list[Annotated[str, AfterValidator(mask_name)]] | None, Query(max_length=MOST_TAGS)]
_IN_PROJECT = "Only this project's memories, and those in no project. An empty name gives only the latter."
Project = Annotated[Tag, Field(description=_IN_PROJECT)]
ProjectParameter = Annotated[Tag | None, Query(description=_IN_PROJECT)]
OwnerParameter = Annotated[str | None, Query(description="Only what belongs to this `metadata.user_id`.")]


def time_in(field: str, text: str | None) -> datetime | None:
    """Parse a time in a field whose bad values Hindsight answers with 400."""
    try:
        return parse_time(text) if text else None
    except ValueError as error:
        raise InvalidError(f"{field}: {error}") from None


def uuid_in(field: str, text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise InvalidError(f"{field}: expected a whole id, which is a UUID") from None


@dataclass(frozen=True, slots=True)
class Dates:
    start: datetime | None
    end: datetime | None

    def on(self, field: str | None, default: str) -> Window | None:
        return Window(field or default, self.start, self.end) if field or self.start or self.end else None


# These are coroutines only so that FastAPI does not send each to a thread.
async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _grant(request: Request) -> Grant:
    grant: Grant = request.state.grant
    return grant


async def _actor(request: Request, x_memsift_actor: Annotated[str, Header(max_length=100)] = "api") -> Actor:
    return Actor((await _grant(request)).signed(x_memsift_actor))


async def _paging(limit: Count = 100, offset: Count = 0) -> Paging:
    return Paging(limit, offset)


async def _dates(start_date: str | None = None, end_date: str | None = None) -> Dates:
    return Dates(time_in("start_date", start_date), time_in("end_date", end_date))


App = Annotated[Services, Depends(_services)]
Granted = Annotated[Grant, Depends(_grant)]
Who = Annotated[Actor, Depends(_actor)]
Paged = Annotated[Paging, Depends(_paging)]
Dated = Annotated[Dates, Depends(_dates)]
MemoryId = Annotated[str, Path(alias="memory_id", description="The id, or a prefix that only it has.")]
