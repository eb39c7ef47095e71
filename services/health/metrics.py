"""The service's figures, for Prometheus. All are read from the database, so any server gives the same."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import Connection, Engine

from cdmcore.triage.levels import LEVEL_NAMES
from db import quarantine
from db.feeds import last_heard
from db.outbox import delivery_latencies
from db.search import tally_open
from services.alerting.due import backlog
from services.health.checks import check_health
from services.settings import Settings

LATENCY_WINDOW = timedelta(hours=24)
QUANTILES = (0.5, 0.95, 1.0)
NOT_ASSESSED = "none"


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def metrics_text(engine: Engine, settings: Settings, now: datetime) -> bytes:
    checks = {check.name: check.ok for check in check_health(engine, settings, now)}
    with engine.connect() as connection:
        feed_ages_s = {name: (now - heard_at).total_seconds() for name, heard_at in last_heard(connection).items()}
        metrics = [
            _gauges("check_ok", "1 unless this check of cdmwatch status is an alarm.", "check", checks),
            _gauges("feed_age_seconds", "Age of the newest CDM of a coming event.", "originator", feed_ages_s),
            _gauge("quarantine_entries", "Refused files and messages.", quarantine.count_open(connection)),
            *_events(connection),
            *_outbox(connection, settings, now),
            _latency(connection, now),
        ]
    return generate_latest(_Collected(metrics))


def _events(connection: Connection) -> Iterator[Metric]:
    """Every level has a sample, so that a rule can tell none from no answer."""
    every, unanswered = (dict.fromkeys((*LEVEL_NAMES, NOT_ASSESSED), 0) for _ in range(2))
    for tally in tally_open(connection):
        every[tally.level or NOT_ASSESSED] += tally.events
        unanswered[tally.level or NOT_ASSESSED] += tally.events if tally.unanswered else 0
    yield _gauges("open_events", "Events whose TCA is ahead.", "level", every)
    yield _gauges("unacknowledged_events", "Open events whose alert nobody has answered.", "level", unanswered)


def _outbox(connection: Connection, settings: Settings, now: datetime) -> Iterator[Metric]:
    count, oldest, failures = backlog(connection, settings, now)
    failing = dict.fromkeys(settings.all_routes, 0) | dict.fromkeys(failures, 1)
    yield _gauge("outbox_messages", "Messages that should have gone.", count)
    yield _gauge("outbox_oldest_seconds", "How long the oldest of them has waited.", (now - oldest).total_seconds())
    yield _gauges("route_failing", "1 while messages wait and this route fails.", "route", failing)


def _latency(connection: Connection, now: datetime) -> Metric:
    by_route = defaultdict(list)
    for route, latency_s in delivery_latencies(connection, now - LATENCY_WINDOW):
        by_route[route].append(latency_s)
    meaning = "Time from a CDM's receipt to the delivery of its alert, over the last 24 hours."
    metric = Metric("cdmwatch_delivery_latency_seconds", meaning, "summary")
    for route, latencies_s in by_route.items():
        for quantile, value in zip(QUANTILES, np.quantile(latencies_s, QUANTILES), strict=True):
            metric.add_sample(metric.name, {"route": route, "quantile": f"{quantile:g}"}, value)
    return metric


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"cdmwatch_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    metric = GaugeMetricFamily(f"cdmwatch_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric
