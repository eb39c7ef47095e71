"""Checks the service's health and empties the outbox."""

from datetime import UTC, datetime

from prefect import flow, get_run_logger, task

from flows.logs import run_name, tell
from services.alerting.deliver import remember_routes
from services.health.notify import notify
from services.jobs import job


@flow(name="notify", flow_run_name=run_name)
def notify_flow() -> None:
    """Send waiting alerts, reminders and health alarms."""
    send_outbox()


@task(name="Check health and send the outbox")
def send_outbox() -> None:
    with job("notify") as (engine, settings):
        remember_routes(engine, settings)
        delivered, failed_checks = notify(engine, settings, datetime.now(UTC))
    if delivered.notifications or delivered.waiting:
        tell(delivered)
    for check in failed_checks:
        get_run_logger().warning("Health alarm: %s: %s", check.name, check.detail)
