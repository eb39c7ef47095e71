"""Loads the inbox, and triages what is new in the same run."""

from datetime import UTC, datetime

from prefect import flow

from flows.runs import alarm_on_timeout, carrying_on, current_run, reported
from flows.steps import follow_triage, load_inbox, stay_for_more, triage
from services.home import open_service_home
from services.intake.inbox import inbox_of
from services.intake.inbox_files import Size


@flow(name="ingest", timeout_seconds=3600, on_failure=[alarm_on_timeout])
@reported
def ingest_flow(size: Size | None = None, follow_up: bool = True, linger_seconds: float = 0) -> None:
    """Load the files in the inbox, and triage their events.

    Args:
        size: Load only the files of this size.
        follow_up: Load all that waits, then send the alerts, forecast, and draw the briefing.
        linger_seconds: Wait this long for further files of that size before ending.
    """
    started_at = datetime.now(UTC)
    for each_size in [size] if size else Size:
        with carrying_on():
            while _take_round(each_size) and follow_up:
                pass
    run = current_run.get()
    if size and linger_seconds and not run.alert_ids and not run.errors:
        inbox = inbox_of(open_service_home().settings.inbox, size)
        stay_for_more(lambda: inbox.has_work(datetime.now(UTC)), lambda: _take_round(size), linger_seconds)
    if follow_up and run.loaded:
        follow_triage(started_at)


def _take_round(size: Size) -> bool:
    """Say whether more files are ready."""
    before = current_run.get().loaded
    has_more = load_inbox(size)
    if current_run.get().loaded is not before:  # even if no CDM is new, as the run that stored it may have been killed
        triage()
    return has_more
