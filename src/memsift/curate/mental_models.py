"""Creating, changing, refreshing and deleting mental models and directives."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from memsift.domain.errors import ConflictError, TooLargeError
from memsift.domain.history import Actor
from memsift.domain.job import Job
from memsift.domain.memory import Memory
from memsift.domain.mental_model import Directive, MentalModel, ModelVersion
from memsift.domain.selection import Page, Paging
from memsift.domain.tags import TagFilter
from memsift.llm.calls import Caller
from memsift.llm.reflect import ReflectAnswer
from memsift.llm.refresh import draft, is_stale, is_worth_writing
from memsift.retain.journal import Journal
from memsift.retain.transaction import journaled
from memsift.services import Services
from memsift.store.store import Transaction
from memsift.text.editing import edit_strings
from memsift.text.secrets import mask_secrets

MOST_MODELS = 1000
MOST_DIRECTIVES = 200


@dataclass(frozen=True, slots=True)
class ModelDetails:
    model: MentalModel
    is_stale: bool
    cited: list[Memory]


@dataclass(frozen=True, slots=True)
class RefreshPreview:
    model: MentalModel
    answer: ReflectAnswer
    current: str
    would_write: bool
    began_at: datetime


def list_models(services: Services, bank_id: str, tags: TagFilter | None, paging: Paging) -> Page[ModelDetails]:
    with services.store.read() as tx:
        page = tx.mental_models.page(tx.banks.named(bank_id).key, tags, paging)
        return Page([_details(tx, model, services.clock()) for model in page.items], page.total)


def get(services: Services, bank_id: str, model_id: str) -> ModelDetails:
    with services.store.read() as tx:
        return _details(tx, tx.mental_models.named(tx.banks.named(bank_id).key, model_id), services.clock())


def list_versions(services: Services, bank_id: str, model_id: str) -> list[ModelVersion]:
    with services.store.read() as tx:
        return tx.model_versions.of(tx.mental_models.named(tx.banks.named(bank_id).key, model_id).key)


def create(services: Services, bank_id: str, actor: Actor, **fields: Any) -> tuple[MentalModel, Job]:
    """Create an empty mental model, and queue the job that fills it."""
    fields = _masked(fields)
    with services.store.write(bank_id) as tx:
        now = services.clock()
        bank = tx.banks.find_or_add(bank_id, now)
        model = MentalModel(bank=bank.key, created_at=now, **fields)
        if tx.mental_models.find(bank.key, model.id):
            raise ConflictError("id: a mental model with that id exists already")
        if tx.mental_models.page(bank.key, paging=Paging(0)).total >= MOST_MODELS:
            raise TooLargeError(f"a bank may hold at most {MOST_MODELS} mental models")
        model = tx.mental_models.add(model)
        job = _queue(Journal.begin(tx, bank, "create_mental_model", actor, now), model)
    services.llm_worker.wake()
    return model, job


def request_refresh(services: Services, bank_id: str, model_id: str, actor: Actor) -> Job:
    with journaled(services, bank_id, "refresh_mental_model", actor) as journal:
        job = _queue(journal, journal.tx.mental_models.named(journal.bank.key, model_id))
    services.llm_worker.wake()
    return job


def preview_refresh(services: Services, bank_id: str, model_id: str) -> RefreshPreview:
    """What a refresh would write. Nothing is stored."""
    with services.store.read() as tx:
        bank, now = tx.banks.named(bank_id), services.clock()
        model = tx.mental_models.named(bank.key, model_id)
    answer = draft(Caller(services, bank.key, "refresh_mental_model"), bank, model)
    return RefreshPreview(model, answer, model.content_at(now), is_worth_writing(answer, model, now), now)


def update(services: Services, bank_id: str, model_id: str, actor: Actor, **fields: Any) -> MentalModel:
    """Update a mental model. A new question or scope withdraws its content, which its new readers may not see."""
    fields = _masked(fields)
    with journaled(services, bank_id, "update_mental_model", actor) as journal:
        models = journal.tx.mental_models
        model = models.named(journal.bank.key, model_id)
        fields["trigger"] = model.trigger | fields.get("trigger", {})
        changed = replace(model, **fields)
        models.update(model.key, **fields)
        if model.content and (changed.source_query, changed.reads) != (model.source_query, model.reads):
            models.rewrite(model, journal.now, withdrawn=True)
        return models.named(journal.bank.key, model_id)


def clear(services: Services, bank_id: str, model_id: str, actor: Actor) -> MentalModel:
    with journaled(services, bank_id, "clear_mental_model", actor) as journal:
        models = journal.tx.mental_models
        models.rewrite(models.named(journal.bank.key, model_id), journal.now, refreshed_at=None)
        return models.named(journal.bank.key, model_id)


def delete(services: Services, bank_id: str, model_id: str, actor: Actor) -> None:
    with journaled(services, bank_id, "delete_mental_model", actor) as journal:
        journal.tx.mental_models.delete([journal.tx.mental_models.named(journal.bank.key, model_id).key])


def list_directives(
    services: Services, bank_id: str, tags: TagFilter | None, paging: Paging, *, active_only: bool
) -> Page[Directive]:
    with services.store.read() as tx:
        return tx.directives.page(tx.banks.named(bank_id).key, tags, paging, active_only=active_only)


def get_directive(services: Services, bank_id: str, directive_id: str) -> Directive:
    with services.store.read() as tx:
        return tx.directives.named(tx.banks.named(bank_id).key, directive_id)


def add_directive(services: Services, bank_id: str, actor: Actor, **fields: Any) -> Directive:
    fields = _masked(fields)
    with services.store.write(bank_id) as tx:
        now = services.clock()
        bank = tx.banks.find_or_add(bank_id, now)
        if tx.directives.page(bank.key, paging=Paging(0)).total >= MOST_DIRECTIVES:
            raise TooLargeError(f"a bank may hold at most {MOST_DIRECTIVES} directives")
        Journal.begin(tx, bank, "create_directive", actor, now)
        return tx.directives.add(Directive(bank=bank.key, created_at=now, updated_at=now, **fields))


def update_directive(services: Services, bank_id: str, directive_id: str, actor: Actor, **fields: Any) -> Directive:
    fields = _masked(fields)
    with journaled(services, bank_id, "update_directive", actor) as journal:
        directives, bank = journal.tx.directives, journal.bank.key
        directives.update(directives.named(bank, directive_id).key, updated_at=journal.now, **fields)
        return directives.named(bank, directive_id)


def delete_directive(services: Services, bank_id: str, directive_id: str, actor: Actor) -> None:
    with journaled(services, bank_id, "delete_directive", actor) as journal:
        journal.tx.directives.delete([journal.tx.directives.named(journal.bank.key, directive_id).key])


def _details(tx: Transaction, model: MentalModel, now: datetime) -> ModelDetails:
    keys = [source.memory for source in tx.model_sources.of(model.key) if source.cited]
    found = tx.memories.by_key(keys)
    return ModelDetails(model, is_stale(tx, model, now), [found[key] for key in keys])


def _masked(fields: dict[str, Any]) -> dict[str, Any]:
    prose = ("name", "source_query", "content")
    return {name: edit_strings(value, mask_secrets) if name in prose else value for name, value in fields.items()}


def _queue(journal: Journal, model: MentalModel) -> Job:
    return journal.tx.jobs.add(Job.new(model.bank, "refresh_mental_model", journal.now, subject=model.key))
