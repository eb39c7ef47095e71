"""Assesses what is due, has any alerts sent, and keeps the briefing current."""

from datetime import UTC, datetime

from prefect import flow, task

from flows.artifacts import publish_worklist
from flows.logs import run_name, tell
from flows.notify import notify_flow
from flows.sources import fetch_cdms, load_inbox
from services.assessment.assess import Assessed, assess
from services.home import open_home
from services.intake.spacetrack import is_behind
from services.jobs import job
from services.pages.current import refresh_briefing
from services.views.reading import list_events


@flow(name="assess", flow_run_name=run_name)
def assess_flow(inbox_is_loaded: bool = False) -> None:
    """Forecast the events that have reached their cutoff, and triage new CDMs."""
    # A forecast is stored for good, so after downtime the backlog comes first. A source that fails stops nothing.
    if is_behind(*open_home(), datetime.now(UTC)):
        fetch_cdms(return_state=True)
    if not inbox_is_loaded and load_inbox(return_state=True).result(raise_on_failure=False) is None:
        return  # another run is loading it, and assesses next
    assessed = assess_due_events()
    if assessed.alerts_queued or assessed.reminders:
        notify_flow()
    update_views(changed=assessed.events > 0)


@task(name="Assess due events")
def assess_due_events() -> Assessed:
    with job("assess") as (engine, settings):
        assessed = assess(engine, settings, datetime.now(UTC))
    if assessed.events:
        tell(assessed)
    return assessed


@task(name="Update the briefing and worklist")
def update_views(changed: bool) -> None:
    now = datetime.now(UTC)
    with job("briefing") as (engine, settings):
        if refresh_briefing(engine, settings, now, changed):
            publish_worklist(list_events(engine, settings, now), now)
