"""Directives: rules that the LLM follows in every answer."""

from typing import Annotated, Literal

from pydantic import Field

from memsift.curate import mental_models
from memsift.domain.json import Json
from memsift.domain.mental_model import Directive
from memsift.domain.tags import tag_filter
from memsift.server.api.boundary import router
from memsift.server.api.fields import App, Body, Name, NotBlank, Paged, Tags, TagsParameter, Who, Words, uuid_in
from memsift.server.api.shapes import envelope, iso

routes = router(tag="Directives")

Priority = Annotated[int, Field(gt=-(2**31), lt=2**31)]


class DirectiveChange(Body):
    name: Annotated[Name, NotBlank] | None = None
    content: Words | None = None
    priority: Priority | None = None
    is_active: bool | None = None
    tags: Tags | None = None


class NewDirective(DirectiveChange):
    name: Annotated[Name, NotBlank]
    content: Words


@routes.get("/directives")
def list_directives(
    bank_id: str,
    paging: Paged,
    services: App,
    tags: TagsParameter = None,
    tags_match: Literal["any", "all", "exact"] = "any",
    active_only: bool = True,
) -> Json:
    page = mental_models.list_directives(
        services, bank_id, tag_filter(tags, tags_match), paging, active_only=active_only
    )
    return envelope([_directive(bank_id, each) for each in page.items], page.total, paging)


@routes.post("/directives")
def create_directive(bank_id: str, body: NewDirective, services: App, actor: Who) -> Json:
    return _directive(
        bank_id, mental_models.add_directive(services, bank_id, actor, **body.model_dump(exclude_none=True))
    )


@routes.get("/directives/{directive_id}")
def get_directive(bank_id: str, directive_id: str, services: App) -> Json:
    return _directive(bank_id, mental_models.get_directive(services, bank_id, uuid_in("directive_id", directive_id)))


@routes.patch("/directives/{directive_id}")
def update_directive(bank_id: str, directive_id: str, body: DirectiveChange, services: App, actor: Who) -> Json:
    named, fields = uuid_in("directive_id", directive_id), body.model_dump(exclude_none=True)
    return _directive(bank_id, mental_models.update_directive(services, bank_id, named, actor, **fields))


@routes.delete("/directives/{directive_id}")
def delete_directive(bank_id: str, directive_id: str, services: App, actor: Who) -> Json:
    mental_models.delete_directive(services, bank_id, uuid_in("directive_id", directive_id), actor)
    return {"status": "deleted"}


def _directive(bank_id: str, directive: Directive) -> Json:
    named = {name: getattr(directive, name) for name in ("id", "name", "content", "priority", "is_active", "tags")}
    return named | {
        "bank_id": bank_id,
        "created_at": iso(directive.created_at),
        "updated_at": iso(directive.updated_at),
    }
