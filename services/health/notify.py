"""One round of the notifier: check health, send what waits, ping the heartbeat."""

from datetime import datetime

from sqlalchemy import Engine

from services.alerting.deliver import Delivered, deliver
from services.health.alarms import ping_heartbeat, raise_alarms
from services.health.checks import Check
from services.settings import Settings


def notify(engine: Engine, settings: Settings, now: datetime, retry_now: bool = False) -> tuple[Delivered, list[Check]]:
    """Give what was sent and the checks that failed."""
    try:
        failed = raise_alarms(engine, settings, now)
    finally:  # a fault in a health check must not hold back an alert
        delivered = deliver(engine, settings, now, retry_now)
    # A refused file is told on the routes; the heartbeat is for faults that may keep the routes from telling.
    if settings.health.heartbeat_url and all(check.name == "quarantine" for check in failed):
        ping_heartbeat(settings.health.heartbeat_url)
    return delivered, failed
