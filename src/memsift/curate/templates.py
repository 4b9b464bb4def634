"""Setting a bank up from a template, and making a template of a bank."""

from dataclasses import dataclass, field

from memsift.curate import banks, mental_models
from memsift.domain.errors import InvalidError, TooLargeError
from memsift.domain.history import Actor
from memsift.domain.json import Json
from memsift.services import Services

_OF_MODEL = ("id", "name", "source_query", "tags", "max_tokens", "trigger")
_OF_DIRECTIVE = ("name", "content", "priority", "is_active", "tags")


@dataclass(frozen=True, slots=True)
class Template:
    settings: Json
    mental_models: list[Json]
    directives: list[Json]


@dataclass(frozen=True)
class Applied:
    mental_models_created: list[str]
    mental_models_updated: list[str]
    directives_created: list[str]
    directives_updated: list[str]
    operation_ids: list[str] = field(default_factory=list)


def apply(services: Services, bank_id: str, template: Template, actor: Actor, *, dry_run: bool) -> Applied:
    """Apply a template to a bank. The whole template is validated before anything is stored."""
    with services.store.read() as tx:
        bank = tx.banks.find(bank_id)
        models = {each.id for each in tx.mental_models.page(bank.key).items} if bank else set()
        directives = {each.name: each.id for each in tx.directives.page(bank.key).items} if bank else {}
    banks.merged_settings(bank.overrides if bank else {}, template.settings)
    ids, names = [each["id"] for each in template.mental_models], [each["name"] for each in template.directives]
    applied = Applied(
        *_split("mental_models", ids, models, mental_models.MOST_MODELS),
        *_split("directives", names, set(directives), mental_models.MOST_DIRECTIVES),
    )
    if dry_run:
        return applied
    banks.configure(services, bank_id, template.settings, actor)
    for model in template.mental_models:
        if model["id"] in models:
            mental_models.update(services, bank_id, model["id"], actor, **model)
            job = mental_models.request_refresh(services, bank_id, model["id"], actor)
        else:
            _, job = mental_models.create(services, bank_id, actor, **model)
        applied.operation_ids.append(job.id)
    for directive in template.directives:
        if known := directives.get(directive["name"]):
            mental_models.update_directive(services, bank_id, known, actor, **directive)
        else:
            mental_models.add_directive(services, bank_id, actor, **directive)
    return applied


def of_bank(services: Services, bank_id: str) -> Template:
    with services.store.read() as tx:
        bank = tx.banks.named(bank_id)
        models, directives = tx.mental_models.page(bank.key).items, tx.directives.page(bank.key).items
    return Template(
        bank.overrides,
        [{name: getattr(each, name) for name in _OF_MODEL} for each in models],
        [{name: getattr(each, name) for name in _OF_DIRECTIVE} for each in directives],
    )


def _split(part: str, given: list[str], present: set[str], most: int) -> tuple[list[str], list[str]]:
    """Split the given names into the new and the existing. Raises on duplicates, or on more than `most`."""
    if len(set(given)) < len(given):
        raise InvalidError(f"{part}: one of them is given twice")
    if len(present.union(given)) > most:
        raise TooLargeError(f"{part}: a bank may hold at most {most}")
    return [each for each in given if each not in present], [each for each in given if each in present]
