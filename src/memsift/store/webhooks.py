"""Queries on webhooks and their deliveries."""

from datetime import datetime
from functools import cache

import sqlalchemy as sa

from memsift.domain.errors import NotFoundError
from memsift.domain.selection import ALL, Page, Paging
from memsift.domain.webhook import Delivery, Webhook
from memsift.store.records import Records
from memsift.store.tables import actions, documents
from memsift.store.tables.webhooks import deliveries, webhooks


class Webhooks(Records[Webhook]):
    table, record = webhooks, Webhook

    def named(self, bank: int, webhook_id: str) -> Webhook:
        if webhook := self._first(webhooks.c.bank == bank, webhooks.c.id == webhook_id):
            return webhook
        raise NotFoundError("Webhook", webhook_id)

    def page(self, bank: int, paging: Paging = ALL) -> Page[Webhook]:
        return self._page([webhooks.c.bank == bank], [webhooks.c.key], paging)

    def listening(self, bank: int, event_type: str) -> list[int]:
        return [key for key, wanted in self._connection.execute(_enabled(), {"bank": bank}) if event_type in wanted]

    def documents_of(self, bank: int, operation_id: str) -> list[int]:
        """The keys of those that an operation wrote to."""
        written = sa.select(actions.c.document_id).where(actions.c.bank == bank, actions.c.operation_id == operation_id)
        query = sa.select(documents.c.key).where(documents.c.bank == bank, documents.c.id.in_(written))
        return list(self._connection.scalars(query))


class Deliveries(Records[Delivery]):
    table, record = deliveries, Delivery

    def has_event(self, event_id: str) -> bool:
        return self._count(deliveries.c.event_id == event_id) > 0

    def newest(self, webhook: int, before: int | None, limit: int) -> list[Delivery]:
        query = self._select(deliveries.c.webhook == webhook, *([deliveries.c.key < before] if before else []))
        return self._read(query.order_by(deliveries.c.key.desc()).limit(limit))

    def waiting_webhooks(self, now: datetime) -> list[int]:
        """Those that have a delivery due and none under way."""
        return list(self._connection.scalars(_waiting(), {"now": now}))

    def claim(self, webhook: int, now: datetime, until: datetime) -> Delivery | None:
        """Lease the one that has waited longest. One whose sender died is due when its lease ends."""
        ours = (deliveries.c.webhook == webhook, deliveries.c.due_at <= now)
        for status in ("processing", "pending"):
            query = self._select(*ours, deliveries.c.status == status).order_by(deliveries.c.due_at, deliveries.c.key)
            for found in self._read(query.limit(1)):
                won = self._update_where(*ours, deliveries.c.key == found.key, status="processing", due_at=until)
                return found if won else None
        return None

    def drop_finished(self, webhook: int, before: datetime) -> None:
        self._delete(deliveries.c.webhook == webhook, deliveries.c.due_at.is_(None), deliveries.c.created_at < before)


# Every retain asks the first of these, and every second the other.
@cache
def _enabled() -> sa.Executable:
    query = sa.select(webhooks.c.key, webhooks.c.event_types)
    return query.where(webhooks.c.bank == sa.bindparam("bank"), webhooks.c.enabled)


@cache
def _waiting() -> sa.Executable:
    now = sa.bindparam("now", type_=deliveries.c.due_at.type)
    due = sa.select(deliveries.c.webhook).where(deliveries.c.due_at <= now)
    under_way = sa.exists().where(
        deliveries.c.webhook == webhooks.c.key, deliveries.c.status == "processing", deliveries.c.due_at > now
    )
    return sa.select(webhooks.c.key).where(webhooks.c.key.in_(due), webhooks.c.enabled, ~under_way)
