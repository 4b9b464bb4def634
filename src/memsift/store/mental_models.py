"""Queries on mental models and directives."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from memsift.domain.bank import EVERYONE, Audience
from memsift.domain.errors import NotFoundError
from memsift.domain.mental_model import Directive, MentalModel, ModelSource, ModelVersion
from memsift.domain.selection import ALL, Page, Paging
from memsift.domain.tags import TagFilter
from memsift.store.records import Condition, Records, visible
from memsift.store.tables import memories
from memsift.store.tables.llm import directives, mental_models, model_sources, model_versions

_MOST_VERSIONS = 50
_EMPTY: dict[str, Any] = {"content": "", "structured": None, "expires_at": None}


class MentalModels(Records[MentalModel]):
    table, record = mental_models, MentalModel

    def find(self, bank: int, model_id: str) -> MentalModel | None:
        return self._first(mental_models.c.bank == bank, mental_models.c.id == model_id)

    def named(self, bank: int, model_id: str) -> MentalModel:
        if model := self.find(bank, model_id):
            return model
        raise NotFoundError("Mental model", model_id)

    def page(self, bank: int, tags: TagFilter | None = None, paging: Paging = ALL) -> Page[MentalModel]:
        return self._page([mental_models.c.bank == bank, _tagged(mental_models, tags)], [mental_models.c.key], paging)

    def everywhere(self) -> list[MentalModel]:
        return self._all()

    def rewrite(self, model: MentalModel, now: datetime, **values: Any) -> None:
        """Replace its content, which is emptied unless given, and keep what it said as a version."""
        if model.content and model.content != values.get("content"):
            versions = ModelVersions(self._connection)
            versions.add(ModelVersion(bank=model.bank, model=model.key, content=model.content, changed_at=now))
            versions.delete(version.key for version in versions.of(model.key)[_MOST_VERSIONS:])
        self.update(model.key, **_EMPTY | values)
        self._connection.execute(model_sources.update().where(model_sources.c.model == model.key).values(current=False))

    def withdraw_built_on(self, memory: int, now: datetime) -> None:
        above = sa.select(model_sources.c.model).where(model_sources.c.memory == memory, model_sources.c.current)
        for model in self._all(mental_models.c.key.in_(above)):
            self.rewrite(model, now, withdrawn=True)

    def follow_expiry(self, *changed: Condition) -> None:
        """Have each model that rests on these memories expire with the first of its memories again."""
        under = (
            sa.select(model_sources.c.model).select_from(model_sources.join(memories)).where(model_sources.c.current)
        )
        first = under.with_only_columns(sa.func.min(memories.c.expires_at))
        first = first.where(model_sources.c.model == mental_models.c.key)
        self._update_where(mental_models.c.key.in_(under.where(*changed)), expires_at=first.scalar_subquery())

    def forget_built_on(self, memory: int) -> None:
        """Leave nothing that may quote this memory, in whatever words."""
        for source in ModelSources(self._connection).of_memory(memory):
            self.forget([source.model], content=source.current)

    def forget(self, keys: Iterable[int], *, content: bool = True) -> None:
        for key in keys:
            if content:
                self.update(key, **_EMPTY, withdrawn=True)
            self._connection.execute(model_versions.delete().where(model_versions.c.model == key))
            past = sa.true() if content else ~model_sources.c.current
            self._connection.execute(model_sources.delete().where(model_sources.c.model == key, past))


class ModelVersions(Records[ModelVersion]):
    table, record = model_versions, ModelVersion

    def of(self, model: int) -> list[ModelVersion]:
        """Newest first."""
        return self._all(model_versions.c.model == model)[::-1]


class ModelSources(Records[ModelSource]):
    table, record = model_sources, ModelSource

    def of(self, model: int) -> list[ModelSource]:
        return self._all(model_sources.c.model == model, model_sources.c.current)

    def of_memory(self, memory: int) -> list[ModelSource]:
        return self._all(model_sources.c.memory == memory)

    def put(self, model: int, sources: Sequence[ModelSource]) -> None:
        self._delete(model_sources.c.model == model, self._among("memory", (source.memory for source in sources)))
        self.add_all(sources)


class Directives(Records[Directive]):
    table, record = directives, Directive

    def named(self, bank: int, directive_id: str) -> Directive:
        if directive := self._first(directives.c.bank == bank, directives.c.id == directive_id):
            return directive
        raise NotFoundError("Directive", directive_id)

    def page(
        self, bank: int, tags: TagFilter | None = None, paging: Paging = ALL, *, active_only: bool = False
    ) -> Page[Directive]:
        conditions = [directives.c.bank == bank, _tagged(directives, tags), directives.c.is_active | (not active_only)]
        return self._page(conditions, [directives.c.priority.desc(), directives.c.key], paging)


def _tagged(table: sa.Table, tags: TagFilter | None) -> Condition:
    return visible(table, Audience(tags) if tags else EVERYONE)
