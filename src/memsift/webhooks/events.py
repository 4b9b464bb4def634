"""Queueing webhook events. Each is stored in the same transaction as the change that it reports."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from uuid import UUID, uuid5

from memsift.domain.history import Action, Check, ReviewItem
from memsift.domain.job import UNFINISHED, Job
from memsift.domain.memory import new_id
from memsift.domain.webhook import Delivery
from memsift.jobs.worker import RETRY_WAITS, Step
from memsift.services import Services
from memsift.store.store import Transaction


def consolidated(tx: Transaction, action: Action, counts: Mapping[str, int], now: datetime) -> None:
    """Queue `consolidation.completed`. `counts` has the numbers of observations created, updated and deleted."""
    if any(counts.values()) or action.name == "consolidation":
        event = Delivery(
            bank=action.bank,
            event_type="consolidation.completed",
            operation_id=action.operation_id or action.id,
            data={f"observations_{change}": counts.get(change, 0) for change in ("created", "updated", "deleted")},
            created_at=now,
        )
        _queue(tx, event)


def review_created(tx: Transaction, item: ReviewItem, action: Action) -> None:
    if tx.webhooks.listening(item.bank, "review.created"):
        memories = tx.memories.by_key([item.memory, item.other])
        ids = [memories[key].id for key in (item.memory, item.other) if key]
        event = Delivery(
            bank=item.bank,
            event_type="review.created",
            operation_id=action.operation_id or action.id,
            data={"review_id": item.id, "question": item.question, "memory_ids": ids},
            created_at=item.created_at,
        )
        _queue(tx, event)


def check_failed(tx: Transaction, check: Check, now: datetime) -> None:
    event = Delivery(
        bank=check.bank,
        event_type="check.failed",
        operation_id=check.id,
        outcome="failed",
        data={"check_id": check.id, "must": check.must},
        created_at=now,
    )
    _queue(tx, event)


def announced(services: Services, step: Step) -> Step:
    """Wrap a retain or consolidation step so that it also reports the end of the job. It is idempotent."""

    def take(job: Job) -> bool:
        try:
            more = step(job)
        except Exception as error:
            if job.type == "consolidation" and job.failures >= len(RETRY_WAITS):
                _gave_up(services, job, error)
            raise
        if not more and job.type == "batch_retain":
            _retained(services, job)
        return more

    return take


def _gave_up(services: Services, job: Job, error: Exception) -> None:
    event = Delivery(
        bank=job.bank,
        event_type="consolidation.completed",
        operation_id=job.id,
        outcome="failed",
        data={"error_message": type(error).__name__},  # The error's message may quote a memory.
        created_at=services.clock(),
    )
    with services.store.write(job.bank) as tx:
        _queue(tx, event)


def _retained(services: Services, job: Job) -> None:
    with services.store.read() as tx:
        if not tx.webhooks.listening(job.bank, "retain.completed"):
            return
    with services.store.write(job.bank) as tx:
        if (current := tx.jobs.get(job.key)) is None or current.status not in UNFINISHED:
            return
        for document in tx.documents.by_key(tx.webhooks.documents_of(job.bank, job.id)).values():
            event = Delivery(
                bank=job.bank,
                event_id=str(uuid5(UUID(job.id), str(document.key))),
                event_type="retain.completed",
                operation_id=job.id,
                data={"memory_unit_count": sum(tx.evidence.types_in(document.key).values())},
                document=document.key,
                document_id=document.id,
                tags=document.tags or None,
                created_at=services.clock(),
            )
            if not tx.deliveries.has_event(event.event_id):
                _queue(tx, event)


def _queue(tx: Transaction, event: Delivery) -> None:
    listening = tx.webhooks.listening(event.bank, event.event_type)
    tx.deliveries.add_all([replace(event, id=new_id(), webhook=key, due_at=event.created_at) for key in listening])
