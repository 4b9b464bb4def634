"""Metrics for Prometheus. Every label comes from a fixed set: none holds a bank's name, a path or any other input."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from http import HTTPMethod

from fastapi import FastAPI, Request, Response
from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsift import __version__
from memsift.curate.loss import find_loss
from memsift.curate.stats import get_totals
from memsift.domain.errors import StoreError
from memsift.server.api.boundary import router
from memsift.services import Services

routes = router("", tag="Service")

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_METHODS = frozenset(HTTPMethod)


def install(app: FastAPI) -> None:
    registry = app.state.metrics = CollectorRegistry()
    registry.register(_Gauges(app.state.services))
    ProcessCollector(registry=registry)
    labels, meaning = ("method", "route", "status"), "How long requests took."
    seconds = Histogram("memsift_request_seconds", meaning, labels, buckets=_SECONDS, registry=registry)
    app.add_middleware(_Timing, seconds)
    app.include_router(routes)


@routes.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Return the metrics in Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Timing:
    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self._app, self._series = app, cache(seconds.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._series(method, route, status).observe(time.perf_counter() - began)


class _Gauges(Collector):
    """Gauges that are read at each scrape, so they cost nothing in between."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        services = self._services
        yield _labelled("build_info", "The release.", "version", {__version__: 1})
        yield _gauge("encoder_ready", "0 while recall is by words alone.", services.models.encoder.status == "ready")
        newest = max((backup.taken_at.timestamp() for backup in services.backups.all()), default=0)
        yield _gauge("last_backup_timestamp_seconds", "When the newest backup was taken; 0 with none.", newest)
        yield _labelled("disk_free_bytes", "The room that is left.", "folder", self._room())
        try:
            stored = self._stored()
        except StoreError:
            stored = []
        yield _gauge("store_up", "1 if the store can be read.", bool(stored))
        yield from stored

    def _room(self) -> dict[str, int]:
        room = {}
        for name, folder in {"home": self._services.settings.home, "backups": self._services.backups.folder}.items():
            with suppress(OSError):
                room[name] = shutil.disk_usage(folder).free
        return room

    def _stored(self) -> list[Metric]:
        totals, now = get_totals(self._services), self._services.clock()
        waited = (now - (totals.oldest_job_at or now)).total_seconds()
        return [
            _gauge("store_lost", "1 if the backups are of an earlier store.", bool(find_loss(self._services))),
            _gauge("banks", "How many banks there are.", totals.banks),
            _gauge("memories", "How many memories there are, in any state.", totals.memories),
            _labelled("jobs", "The jobs that wait, run or have failed.", "status", totals.jobs),
            _gauge("oldest_job_seconds", "The age of the oldest unfinished job.", waited),
        ]


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"memsift_{name}", meaning, value)


def _labelled(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"memsift_{name}", meaning, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family
