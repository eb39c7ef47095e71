"""Triages what is due, whether or not anything can be loaded."""

import time
from datetime import UTC, datetime

from prefect import flow

from flows.providers import fetch_cdms
from flows.runs import alarm_on_timeout, carrying_on, current_run, reported
from flows.steps import follow_triage, load_inbox, send_outbox, stay_for_more, triage
from services.assessment.assess import is_due
from services.home import Home, open_service_home
from services.intake.inbox_files import Size
from services.intake.providers import PROVIDERS


@flow(name="assess", timeout_seconds=3600, on_failure=[alarm_on_timeout])
@reported
def assess_flow(follow_up: bool = True, linger_seconds: float = 0) -> None:
    """Triage new CDMs, and the events that have reached a cutoff or are due a reminder.

    Args:
        follow_up: Also send the alerts, load any backlog, forecast, and draw the briefing.
        linger_seconds: Wait this long for further work before ending.
    """
    started_at, run = datetime.now(UTC), current_run.get()
    with carrying_on():
        triage()
        if linger_seconds and not run.alert_ids:
            home = open_service_home()
            stay_for_more(lambda: is_left_for_triage(home, datetime.now(UTC)), triage, linger_seconds)
    if follow_up:
        if run.outcomes:
            with carrying_on():
                send_outbox()
        _catch_up()
        follow_triage(started_at)


def is_left_for_triage(home: Home, now: datetime) -> bool:
    """Whoever loaded a CDM may be about to triage it, and a second run would then find nothing to do."""
    if not is_due(*home, now):
        return False
    time.sleep(0.15)
    return is_due(*home, now)


def _catch_up() -> None:
    """After downtime, load what was missed before forecasting. A source that fails stops nothing."""
    for provider in PROVIDERS:
        with carrying_on():
            if provider.is_behind(*open_service_home(), datetime.now(UTC)):
                fetch_cdms(provider)
    for size in Size:
        with carrying_on():
            while load_inbox(size):
                triage()
    with carrying_on():
        triage()
