"""Sending due deliveries. Each webhook with work has its own thread, so a slow receiver delays no other."""

import logging
import threading
from datetime import timedelta

from memsift.domain.errors import InvalidError
from memsift.domain.webhook import Delivery, Webhook
from memsift.services import Services

log = logging.getLogger(__name__)

RETRY_WAITS = tuple(timedelta(seconds=seconds) for seconds in (5, 300, 1800, 7200, 18_000))
KEPT = timedelta(days=30)
MOST_SENDERS = 16
_LEASE_MARGIN = timedelta(seconds=60)  # For the DNS lookup, which the timeout does not cover.
_senders = threading.BoundedSemaphore(MOST_SENDERS)


def deliver_due(services: Services) -> None:
    with services.store.read() as tx:
        waiting = tx.webhooks.by_key(tx.deliveries.waiting_webhooks(services.clock()))
    for key, webhook in waiting.items():
        if _senders.acquire(blocking=False):
            threading.Thread(target=_drain, args=(services, webhook.bank, key), name="webhook", daemon=True).start()


def _drain(services: Services, bank_key: int, key: int) -> None:
    try:
        while _deliver_next(services, bank_key, key):
            pass
    except Exception as error:  # noqa: BLE001 - the delivery is due again when its lease ends.
        log.error("Sending to a webhook failed: %s", type(error).__name__)
    finally:
        _senders.release()


def _deliver_next(services: Services, bank_key: int, key: int) -> bool:
    with services.store.write(bank_key) as tx:
        webhook, now = tx.webhooks.get(key), services.clock()
        if webhook is None or not webhook.enabled or (bank := tx.banks.get(webhook.bank)) is None:
            return False
        delivery = tx.deliveries.claim(key, now, now + timedelta(seconds=webhook.timeout_seconds) + _LEASE_MARGIN)
        if delivery is None:
            tx.deliveries.drop_finished(key, now - KEPT)
            return False
    return _attempt(services, webhook, delivery, bank.id)


def _attempt(services: Services, webhook: Webhook, delivery: Delivery, bank_id: str) -> bool:
    """Send a delivery and record the result. False if no reply came, which frees the thread for other webhooks."""
    from memsift.webhooks.sending import UnreachableError, send  # Its HTTP client is slow to import.

    status, waits = None, RETRY_WAITS[delivery.attempts :]
    try:
        status = send(webhook, delivery, bank_id, services.clock(), services.settings.webhook_allowed_hosts)
        error = _fault_in(status)
    except InvalidError as refusal:
        error, waits = str(refusal), ()
    except UnreachableError as silence:
        error = str(silence)
    with services.store.write(webhook.bank) as tx:
        now = services.clock()
        tx.deliveries.update(
            delivery.key,
            status="completed" if error is None else "pending" if waits else "failed",
            due_at=now + waits[0] if error and waits else None,
            attempts=delivery.attempts + 1,
            attempted_at=now,
            response_status=status,
            error=error,
        )
    if error and not waits:
        log.warning(
            "Delivery %s to webhook %s of bank %r failed permanently: %s", delivery.id, webhook.id, bank_id, error
        )
    return status is not None


def _fault_in(status: int) -> str | None:
    if 300 <= status < 400:
        return f"the receiver answered {status}; redirects are not followed, so register the address that it names"
    return None if 200 <= status < 300 else f"the receiver answered {status}"
