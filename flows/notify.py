"""Checks the service's health and empties the outbox."""

from datetime import UTC, datetime

from prefect import flow, get_run_logger, task

from flows.naming import run_name
from services.jobs import job
from services.notify import notify


@flow(name="notify", flow_run_name=run_name)
def notify_flow() -> None:
    """Send waiting alerts, reminders and health alarms."""
    send_outbox()


@task(name="Check health and send the outbox")
def send_outbox() -> None:
    with job("notify") as (engine, settings):
        delivered, failed_checks = notify(engine, settings, datetime.now(UTC))
    logger = get_run_logger()
    if delivered.notifications or delivered.waiting:
        logger.info("%s", delivered)
    for check in failed_checks:
        logger.warning("Health alarm: %s: %s", check.name, check.detail)
