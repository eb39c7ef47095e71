"""The flows of one step, which the service runs apart from the path of an alert."""

from datetime import UTC, datetime

from prefect import flow
from prefect.context import FlowRunContext

from flows.alerts import stray_alert_ids
from flows.runs import alarm_on_timeout, current_run, held_back_artifacts, log, reported, step, tell
from flows.steps import check_health, draw_briefing, forecast
from services.home import open_service_home
from services.jobs import job
from services.phrases import counted
from services.retention import RETENTION_JOB, apply_retention


@flow(name="forecast", timeout_seconds=3600, on_failure=[alarm_on_timeout])
@reported
def forecast_flow() -> None:
    """Have the ensemble vote on the events that have reached their cutoff."""
    forecast()


@flow(name="briefing", timeout_seconds=600, on_failure=[alarm_on_timeout])
@reported
def briefing_flow() -> None:
    """Draw the briefing and publish the worklist."""
    draw_briefing()


@flow(name="health", timeout_seconds=600, on_failure=[alarm_on_timeout])
@reported
def health_flow() -> None:
    """Publish the service's health. The run fails on any alarm."""
    check_health()


@flow(name="retention", timeout_seconds=3600, on_failure=[alarm_on_timeout])
@reported
def retention_flow() -> None:
    """Drop the texts and loaded files of old, uneventful events."""
    drop_old_texts()


@step("Drop old texts and files")
def drop_old_texts() -> None:
    with job(RETENTION_JOB) as (engine, settings):
        if dropped := apply_retention(engine, settings, datetime.now(UTC)):
            tell(dropped)
            current_run.get().outcomes["retention"] = str(dropped)


@flow(name="publish", timeout_seconds=600)
@reported
def publish_flow(with_strays: bool = True) -> None:
    """Give Prefect what it has missed.

    Args:
        with_strays: Include the alerts that were raised by a command, or while Prefect was down.
    """
    if FlowRunContext.get():
        find_what_was_missed(with_strays)


@step("Find what Prefect has missed")
def find_what_was_missed(with_strays: bool) -> None:
    run = current_run.get()
    if artifacts := held_back_artifacts():
        run.artifacts |= artifacts
        run.outcomes["artifacts"] = f"{', '.join(artifacts)}, from work done without Prefect"
    if with_strays and (alert_ids := stray_alert_ids(open_service_home(), datetime.now(UTC))):
        log(f"Found {counted(len(alert_ids), 'alert')} raised by a command, or while Prefect was down.")
        run.alert_ids += alert_ids
