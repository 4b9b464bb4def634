"""Webhooks, and the record of what was sent to them."""

from typing import Annotated, Any, Literal, Self
from uuid import UUID

from fastapi import Depends, Query
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from memsift.domain.json import Json
from memsift.domain.webhook import EVENT_TYPES, Delivery, Webhook
from memsift.server.api.boundary import router
from memsift.server.api.fields import LARGEST_NUMBER, App, Body, Name, Paged
from memsift.server.api.shapes import envelope, iso
from memsift.webhooks import registry

routes = router(tag="Webhooks")

_FRAMING = frozenset({"host", "content-length", "transfer-encoding"})


def _not_framing(name: str) -> str:
    if name.lower() in _FRAMING:
        raise ValueError("memsift sets this header itself")
    return name


async def _webhook_id(webhook_id: UUID) -> str:
    return str(webhook_id)


Line = Annotated[str, Field(max_length=4096)]
HeaderName = Annotated[Name, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$"), AfterValidator(_not_framing)]
HeaderValue = Annotated[Line, Field(pattern=r"^[ -~]*$"), AfterValidator(str.strip)]
Method = Annotated[Literal["GET", "POST"], BeforeValidator(lambda name: str(name).upper())]
EventTypes = Annotated[list[Name], Field(max_length=50, description=f"Any of {', '.join(EVENT_TYPES)}.")]
WebhookId = Annotated[str, Depends(_webhook_id)]


class HttpConfig(Body):
    method: Method = "POST"
    timeout_seconds: Annotated[int, Field(ge=1, le=300)] = 30
    headers: Annotated[dict[HeaderName, HeaderValue], Field(max_length=50)] = Field({})
    params: Annotated[dict[Name, Name], Field(max_length=10)] = Field({})


class NewWebhook(Body):
    url: Line
    secret: Line | None = None
    event_types: EventTypes = Field(["consolidation.completed"])
    enabled: bool = True
    http_config: HttpConfig | None = None


class WebhookChange(Body):
    url: Line | None = None
    secret: Line | None = Field(None, description="Null removes it; leave it out to keep it.")
    event_types: EventTypes | None = None
    enabled: bool | None = None
    http_config: HttpConfig | None = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.values():
            raise ValueError("name at least one field to change")
        return self

    def values(self) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True)
        removed = {"secret": None} if "secret" in self.model_fields_set else {}
        return {**removed, **given.pop("http_config", {}), **given}


@routes.post("/webhooks", status_code=201)
def create_webhook(bank_id: str, body: NewWebhook, services: App) -> Json:
    values = body.model_dump(exclude={"http_config"}) | (body.http_config or HttpConfig()).model_dump()
    return _webhook(bank_id, registry.register(services, bank_id, **values))


@routes.get("/webhooks")
def list_webhooks(bank_id: str, paging: Paged, services: App) -> Json:
    page = registry.list_webhooks(services, bank_id, paging)
    return envelope([_webhook(bank_id, webhook) for webhook in page.items], page.total, paging)


@routes.patch("/webhooks/{webhook_id}")
def update_webhook(bank_id: str, webhook: WebhookId, body: WebhookChange, services: App) -> Json:
    return _webhook(bank_id, registry.change(services, bank_id, webhook, **body.values()))


@routes.delete("/webhooks/{webhook_id}")
def delete_webhook(bank_id: str, webhook: WebhookId, services: App) -> Json:
    registry.remove(services, bank_id, webhook)
    return {"success": True, "message": "Deleted the webhook", "deleted_count": 1}


@routes.get("/webhooks/{webhook_id}/deliveries")
def list_deliveries(
    bank_id: str,
    webhook: WebhookId,
    services: App,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER, description="The last `next_cursor`.")] = None,
) -> Json:
    """List a webhook's deliveries, newest first."""
    found, deliveries = registry.list_deliveries(services, bank_id, webhook, cursor, limit + 1)
    return {
        "items": [_delivery(found, delivery) for delivery in deliveries[:limit]],
        "next_cursor": str(deliveries[limit - 1].key) if len(deliveries) > limit else None,
    }


def _webhook(bank_id: str, webhook: Webhook) -> Json:
    return {
        "id": webhook.id,
        "bank_id": bank_id,
        "url": webhook.url,
        "secret": None,
        "event_types": webhook.event_types,
        "enabled": webhook.enabled,
        "http_config": {name: getattr(webhook, name) for name in HttpConfig.model_fields},
        "created_at": iso(webhook.created_at),
        "updated_at": iso(webhook.updated_at),
        "warnings": webhook.warnings,
    }


def _delivery(webhook: Webhook, delivery: Delivery) -> Json:
    return {
        "id": delivery.id,
        "event_id": delivery.event_id,
        "webhook_id": webhook.id,
        "url": webhook.url,
        "event_type": delivery.event_type,
        "status": delivery.status,
        "attempts": delivery.attempts,
        "next_retry_at": iso(delivery.due_at) if delivery.status == "pending" and delivery.attempts else None,
        "last_error": delivery.error,
        "last_response_status": delivery.response_status,
        "last_response_body": None,
        "last_attempt_at": iso(delivery.attempted_at),
        "created_at": iso(delivery.created_at),
        "updated_at": iso(delivery.attempted_at or delivery.created_at),
    }
