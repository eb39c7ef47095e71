"""One round of the notifier: check health, send what waits, ping the heartbeat."""

from datetime import datetime

from sqlalchemy import Engine

from services.alerting.deliver import Delivered, deliver
from services.health.alarms import keep_heartbeat, raise_alarms
from services.health.checks import Check
from services.settings import Settings


def notify(engine: Engine, settings: Settings, now: datetime, retry_now: bool = False) -> tuple[Delivered, list[Check]]:
    """Give what was sent and the checks that failed."""
    try:
        checks = raise_alarms(engine, settings, now)
    finally:  # a fault in a health check must not hold back an alert
        delivered = deliver(engine, settings, now, retry_now)
    keep_heartbeat(settings, checks)
    return delivered, [check for check in checks if not check.ok]
