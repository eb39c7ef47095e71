"""Empties the outbox. The run fails if a route does."""

from prefect import flow

from flows.runs import alarm_on_timeout, carrying_on, reported
from flows.steps import check_health, send_outbox


@flow(name="notify", timeout_seconds=3600, on_failure=[alarm_on_timeout])
@reported
def notify_flow(with_health: bool = True) -> None:
    """Send waiting alerts, reminders and health alarms.

    Args:
        with_health: Check the service's health first. The run then also fails on any alarm.
    """
    if with_health:
        with carrying_on():  # a fault in a health check must not hold back an alert
            check_health()
    send_outbox()
