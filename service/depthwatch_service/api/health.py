"""Liveness, readiness and Prometheus metrics."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    PROCESS_COLLECTOR,
    CollectorRegistry,
    Metric,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from depthwatch_service.api.parameters import store_of
from depthwatch_service.store.scripts import DELAY_BUCKETS_MS

router = APIRouter(tags=["operations"])

_COUNTERS = {
    "rows_received": "Rows stored.",
    "rows_judged": "Rows that monitors have taken; references are not among them.",
    "alarms_opened": "Alarms opened.",
}


class Health(BaseModel):
    """The process answers."""

    status: str


class Readiness(Health):
    """Redis takes writes. Rows are accepted even with no worker alive, and wait."""

    workers: int


@router.get("/healthz")
async def healthz() -> Health:
    """Say that this process is alive."""
    return Health(status="ok")


@router.get("/readyz")
async def readyz(request: Request) -> Readiness:
    """Say that rows can be stored, and how many workers are alive."""
    health = store_of(request).health
    await health.check_writable()
    return Readiness(status="ready", workers=len(await health.workers()))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Give Prometheus metrics. All but the subscribers and `process_*` cover the whole deployment."""
    store, state = store_of(request), request.app.state
    deliveries = {hook.name: await store.receivers.report(hook.name) for hook in state.settings.receivers()}
    registry = CollectorRegistry()
    registry.register(
        _Reading(
            await store.health.counters(), len(await store.health.workers()), state.subscribers, deliveries
        )
    )
    registry.register(PROCESS_COLLECTOR)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@dataclass(eq=False)
class _Reading(Collector):
    counters: Counter[str]
    workers: int
    subscribers: int
    deliveries: dict[str, dict[str, Any]]

    def collect(self) -> Iterator[Metric]:
        counters = self.counters
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"depthwatch_{name}", meaning, counters[name])
        yield GaugeMetricFamily("depthwatch_lag_rows", "Rows waiting to be judged.", counters["lag"])
        yield GaugeMetricFamily("depthwatch_open_alarms", "Alarms that are open.", counters["open_alarms"])
        yield GaugeMetricFamily(
            "depthwatch_workers", "Workers heard from in the last 10 seconds.", self.workers
        )
        yield GaugeMetricFamily(
            "depthwatch_subscribers", "This process's event subscribers.", self.subscribers
        )

        streams = GaugeMetricFamily("depthwatch_streams", "Streams in each state.", labels=["state"])
        for state in ("learning", "watching", "alarm", "error"):
            streams.add_metric([state], counters[f"state:{state}"])
        yield streams

        bounds = [*(str(ms / 1000) for ms in DELAY_BUCKETS_MS), "+Inf"]
        totals = accumulate(counters[f"delay:{bucket}"] for bucket in range(1, len(bounds) + 1))
        yield HistogramMetricFamily(
            "depthwatch_latency_seconds",
            "From a batch's arrival to the commit of its results.",
            buckets=list(zip(bounds, totals, strict=True)),
            sum_value=counters["delay_ms"] / 1000,
        )

        attempts = CounterMetricFamily(
            "depthwatch_webhook_attempts", "Deliveries by outcome.", labels=["receiver", "outcome"]
        )
        for receiver, report in self.deliveries.items():
            for outcome in ("delivered", "retried", "failed"):
                attempts.add_metric([receiver, outcome], report[outcome])
        yield attempts
