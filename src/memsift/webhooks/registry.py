"""Registering, changing and removing a bank's webhooks."""

from typing import Any

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.domain.selection import Page, Paging
from memsift.domain.webhook import Delivery, Webhook
from memsift.services import Services
from memsift.webhooks.targets import check_host

MOST_WEBHOOKS = 100


def register(services: Services, bank_id: str, **values: Any) -> Webhook:
    _check_url(services, values["url"])
    with services.store.write(bank_id) as tx:
        now = services.clock()
        bank = tx.banks.find_or_add(bank_id, now)
        if tx.webhooks.page(bank.key).total >= MOST_WEBHOOKS:
            raise TooLargeError(f"a bank may have at most {MOST_WEBHOOKS} webhooks")
        return tx.webhooks.add(Webhook(bank=bank.key, created_at=now, updated_at=now, **values))


def change(services: Services, bank_id: str, webhook_id: str, **values: Any) -> Webhook:
    """Update a webhook. Pending deliveries use the new values, so a wrong URL or secret can be fixed."""
    if "url" in values:
        _check_url(services, values["url"])
    with services.store.write(bank_id) as tx:
        webhook = tx.webhooks.named(tx.banks.named(bank_id).key, webhook_id)
        tx.webhooks.update(webhook.key, updated_at=services.clock(), **values)
        return tx.webhooks.named(webhook.bank, webhook_id)


def remove(services: Services, bank_id: str, webhook_id: str) -> None:
    with services.store.write(bank_id) as tx:
        tx.webhooks.delete([tx.webhooks.named(tx.banks.named(bank_id).key, webhook_id).key])


def list_webhooks(services: Services, bank_id: str, paging: Paging) -> Page[Webhook]:
    with services.store.read() as tx:
        return tx.webhooks.page(tx.banks.named(bank_id).key, paging)


def list_deliveries(
    services: Services, bank_id: str, webhook_id: str, before: int | None, limit: int
) -> tuple[Webhook, list[Delivery]]:
    with services.store.read() as tx:
        webhook = tx.webhooks.named(tx.banks.named(bank_id).key, webhook_id)
        return webhook, tx.deliveries.newest(webhook.key, before, limit)


def _check_url(services: Services, url: str) -> None:
    import httpx2  # Slow to import. Sending uses the same parser, so the two cannot read a URL differently.

    try:
        parsed = httpx2.URL(url)
        host = parsed.raw_host.decode("idna") and parsed.raw_host.decode()
    except (httpx2.InvalidURL, UnicodeError):
        host = ""
    if not host or parsed.scheme not in ("http", "https") or not 0 <= (parsed.port or 0) < 2**16:
        raise InvalidError("url: expected an http or https URL, such as https://example.com/hooks/memory")
    check_host(host, services.settings.webhook_allowed_hosts)
