"""One attempt at one delivery: its body, its signatures, and the request."""

import asyncio
import hmac
import ssl
from collections.abc import Sequence
from datetime import datetime
from functools import cache

import httpx2
from pydantic_core import to_json

from memsift import __version__
from memsift.domain.webhook import Delivery, Webhook
from memsift.webhooks.targets import resolve

_CONNECT_SECONDS = 10  # Per address, when there are several, so that a dead one leaves time for the next.


class UnreachableError(Exception):
    """No reply came."""


def send(webhook: Webhook, delivery: Delivery, bank_id: str, now: datetime, allowed: Sequence[str]) -> int:
    """Send a delivery and return the HTTP status. The response body is never read, and redirects are not followed."""
    body, url = _body(delivery, bank_id), httpx2.URL(webhook.url)
    headers = httpx2.Headers({"Content-Type": "application/json", "User-Agent": f"memsift/{__version__}"})
    headers.update(webhook.headers)
    headers.update(_identity(delivery) | (_signatures(webhook.secret, body, now) if webhook.secret else {}))
    request = httpx2.Request(
        webhook.method,
        url.copy_merge_params(webhook.params) if webhook.params else url,
        headers=headers,
        content=body if webhook.method == "POST" else None,
    )
    if url.userinfo:
        request = next(httpx2.BasicAuth(url.username, url.password).auth_flow(request))
    try:
        addresses = resolve(url.raw_host.decode(), allowed)
        return asyncio.run(asyncio.wait_for(_exchange(request, addresses), webhook.timeout_seconds))
    except TimeoutError:
        raise UnreachableError(f"no reply within {webhook.timeout_seconds} seconds") from None
    except (httpx2.ConnectError, OSError, UnicodeError) as error:
        raise UnreachableError(f"cannot connect: {error}") from None
    except httpx2.HTTPError as error:
        # The error's message may quote the reply.
        raise UnreachableError(f"no usable reply ({type(error).__name__})") from None


def _body(delivery: Delivery, bank_id: str) -> bytes:
    named = {"document_id": delivery.document_id, "tags": delivery.tags}
    event = {
        "event_id": delivery.event_id,
        "event": delivery.event_type,
        "bank_id": bank_id,
        "operation_id": delivery.operation_id,
        "status": delivery.outcome,
        "timestamp": delivery.created_at,
        "data": {name: value for name, value in named.items() if value is not None} | delivery.data,
    }
    return to_json(event)


def _identity(delivery: Delivery) -> dict[str, str]:
    return {
        "X-Hindsight-Event": delivery.event_type,
        "X-Hindsight-Event-Id": delivery.event_id,
        "X-Hindsight-Delivery-Id": delivery.id,
    }


def _signatures(secret: str, body: bytes, now: datetime) -> dict[str, str]:
    moment = int(now.timestamp())
    plain, timed = (
        hmac.digest(secret.encode(), signed, "sha256").hex() for signed in (body, b"%d.%s" % (moment, body))
    )
    return {
        "X-Hindsight-Signature": f"sha256={plain}",
        "X-Hub-Signature-256": f"sha256={plain}",
        "X-Hindsight-Signature-V2": f"t={moment},v1={timed}",
    }


async def _exchange(request: httpx2.Request, addresses: list[str]) -> int:
    """Send the request to an address that was checked, keeping the host name in the Host header and in TLS."""
    request.extensions = {"sni_hostname": request.url.raw_host.decode()}
    async with httpx2.AsyncHTTPTransport(verify=_tls()) as transport:
        while True:
            request.url = request.url.copy_with(host=addresses.pop(0))
            request.extensions["timeout"] = {"connect": _CONNECT_SECONDS if addresses else None}
            try:
                return (await transport.handle_async_request(request)).status_code
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if not addresses:
                    raise


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
