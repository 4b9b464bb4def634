"""Bank templates: a bank's settings, mental models and directives as one manifest."""

from typing import Annotated, Literal

from pydantic import Field

from memsift.curate import templates
from memsift.curate.mental_models import MOST_DIRECTIVES, MOST_MODELS
from memsift.domain.json import Json
from memsift.server.api.boundary import BANKS, router
from memsift.server.api.fields import App, Body, Who
from memsift.server.api.routes.directives import NewDirective
from memsift.server.api.routes.mental_models import ModelId, NewModel

routes = router("", tag="Bank Templates")


class TemplateModel(NewModel):
    id: ModelId


class TemplateManifest(Body):
    version: Literal["1"]
    bank: Json | None = Field(None, description="Settings, as `/config` takes them. A null changes nothing.")
    mental_models: Annotated[list[TemplateModel], Field(max_length=MOST_MODELS)] | None = None
    directives: Annotated[list[NewDirective], Field(max_length=MOST_DIRECTIVES)] | None = None


@routes.post(f"{BANKS}/{{bank_id}}/import")
def import_bank_template(
    bank_id: str, body: TemplateManifest, services: App, actor: Who, dry_run: bool = False
) -> Json:
    """Apply a template, creating the bank if needed. Mental models are matched by id, and directives by name."""
    template = templates.Template(
        {name: value for name, value in (body.bank or {}).items() if value is not None},
        [each.fields() for each in body.mental_models or []],
        [each.model_dump(exclude_none=True) for each in body.directives or []],
    )
    applied = templates.apply(services, bank_id, template, actor, dry_run=dry_run)
    return {"bank_id": bank_id, "config_applied": bool(template.settings), **vars(applied), "dry_run": dry_run}


@routes.get(f"{BANKS}/{{bank_id}}/export")
def export_bank_template(bank_id: str, services: App) -> Json:
    template = templates.of_bank(services, bank_id)
    parts = {"bank": template.settings, "mental_models": template.mental_models, "directives": template.directives}
    return {"version": "1"} | {name: part or None for name, part in parts.items()}


@routes.get("/v1/bank-template-schema")
def get_bank_template_schema() -> Json:
    return TemplateManifest.model_json_schema()
